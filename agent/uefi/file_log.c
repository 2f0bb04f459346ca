/* Reads the agent's buffer as a host would, and writes the records to a file. */
#include "agent/uefi/files.h"

enum {
    CHUNK_BYTES = 256 * 1024,
    NAME_CHARACTERS = 256,
};

static struct {
    EFI_FILE *file;
    uint8_t *chunk;
    EFI_STATUS failure;
    struct message name;
} log;

static bool keep_old(EFI_FILE *file)
{
    union {
        EFI_FILE_INFO info;
        uint8_t bytes[sizeof(EFI_FILE_INFO) + 2 * NAME_CHARACTERS + sizeof L".old"];
    } about;
    UINTN size = sizeof about - sizeof L".old";
    struct message old_name = log.name;

    message_add(&old_name, ".old");

    EFI_FILE *old = file_open(span_of(old_name.text), EFI_FILE_MODE_READ | EFI_FILE_MODE_WRITE);

    if (old)
        old->Delete(old);
    if (EFI_ERROR(file->GetInfo(file, GUID(EFI_FILE_INFO_ID), &size, &about)) ||
        (about.info.Attribute & EFI_FILE_DIRECTORY))
        return false;
    __builtin_memcpy(about.bytes + size - sizeof(CHAR16), L".old", sizeof L".old");
    about.info.Size = size + sizeof L".old" - sizeof(CHAR16);
    return !EFI_ERROR(file->SetInfo(file, GUID(EFI_FILE_INFO_ID), about.info.Size, &about));
}

bool file_log_open(struct span name, struct message *why)
{
    const uint64_t mode = EFI_FILE_MODE_READ | EFI_FILE_MODE_WRITE;
    EFI_FILE *existing = file_open(name, mode);

    message_add(&log.name, "%.*s", SPAN_ARGS(name));

    const bool is_free = !existing || keep_old(existing);

    if (existing)
        existing->Close(existing);
    log.chunk = is_free ? firmware_allocate(CHUNK_BYTES) : NULL;
    log.file = log.chunk ? file_open(name, mode | EFI_FILE_MODE_CREATE) : NULL;
    return log.file ||
           message_add(why,
                       "cannot create %s; name a file on a writable disk with -o, or use --serial",
                       log.name.text);
}

static bool is_filling_up(void)
{
    const struct shared_header *buffer = agent.buffer;
    bool full = shared_ring_is_half_full(&buffer->journal, agent.geometry.journal_size);

    for (uint32_t cpu = 0; cpu < agent.geometry.cpu_count; cpu++)
        full |= shared_ring_is_half_full(&buffer->rings[cpu], agent.geometry.ring_size);
    return full;
}

void file_log_write(bool all)
{
    for (bool more = log.file && (all || is_filling_up()); more && !log.failure;) {
        UINTN size = 0;

        while (size <= CHUNK_BYTES - PMCLOG_MAX_RECORD &&
               shared_reader_next(&agent.reader, (struct pmclog_header *)(log.chunk + size)) ==
                   SHARED_OK)
            size += ((const struct pmclog_header *)(log.chunk + size))->length;
        agent_serve(0, false);
        more = all ? size : size > CHUNK_BYTES / 2;
        log.failure =
            size ? log.file->Write(log.file, &size, log.chunk) : log.file->Flush(log.file);
    }
}

bool file_log_close(struct message *why)
{
    file_log_write(true);
    if (log.file)
        log.file->Close(log.file);
    if (log.chunk)
        firmware.boot->FreePool(log.chunk);
    log.file = NULL;
    log.chunk = NULL;
    return !log.failure ||
           message_add(why, "cannot write all of %s: %s", log.name.text,
                       log.failure == EFI_VOLUME_FULL ? "the disk is full"
                                                      : "the disk reports an error");
}
