#include "agent/uefi/log_file.h"

#include "agent/uefi/files.h"

enum {
    NAME_CHARACTERS = 256
};

static bool keep_old(EFI_FILE *file, const struct message *name)
{
    union {
        EFI_FILE_INFO info;
        uint8_t bytes[sizeof(EFI_FILE_INFO) + 2 * NAME_CHARACTERS + sizeof L".old"];
    } about;
    UINTN size = sizeof about - sizeof L".old";
    struct message old_name = *name;

    message_add(&old_name, ".old");

    EFI_FILE *old = file_open(span_of(old_name.text), EFI_FILE_MODE_READ | EFI_FILE_MODE_WRITE);

    if (old)
        old->Delete(old);
    if (EFI_ERROR(file->GetInfo(file, GUID(EFI_FILE_INFO_ID), &size, &about)))
        return false;
    __builtin_memcpy(about.bytes + size - sizeof(CHAR16), L".old", sizeof L".old");
    about.info.Size = size + sizeof L".old" - sizeof(CHAR16);
    return !EFI_ERROR(file->SetInfo(file, GUID(EFI_FILE_INFO_ID), about.info.Size, &about));
}

static bool refuse(const struct log_file *log, struct message *why)
{
    return message_add(why,
                       "cannot create %s; name a file on a writable disk with -o, or use --serial",
                       log->name.text);
}

static EFI_FILE *create(const struct log_file *log)
{
    return file_open(span_of(log->name.text),
                     EFI_FILE_MODE_READ | EFI_FILE_MODE_WRITE | EFI_FILE_MODE_CREATE);
}

bool log_file_make_way(struct log_file *log, struct message *why)
{
    if (!log->is_earlier_log)
        return true;

    EFI_FILE *fresh = keep_old(log->file, &log->name) ? create(log) : NULL;

    if (!fresh) {
        log->failure = EFI_WRITE_PROTECTED;
        return refuse(log, why);
    }
    log->file->Close(log->file);
    log->file = fresh;
    log->is_earlier_log = false;
    return true;
}

static size_t write(void *state, const uint8_t *bytes, size_t size)
{
    struct log_file *log = state;
    UINTN written = size;

    if (!log_file_make_way(log, &(struct message){0}))
        return 0;
    log->failure = log->file->Write(log->file, &written, (void *)bytes);
    return log->failure ? 0 : written;
}

static bool has_drained(void *state)
{
    struct log_file *log = state;

    log->failure = log->file->Flush(log->file);
    return !log->failure;
}

bool log_file_open(struct log_file *log, struct span name, struct transport *transport,
                   struct message *why)
{
    static const struct transport_ops ops = {.write = write, .has_drained = has_drained};
    UINT64 size = 0;

    message_add(&log->name, "%.*s", SPAN_ARGS(name));
    log->file = create(log);

    /* A folder has no end to go to. An empty file is what a crash or a full disk left. */
    if (!log->file || EFI_ERROR(log->file->SetPosition(log->file, UINT64_MAX)) ||
        EFI_ERROR(log->file->GetPosition(log->file, &size)))
        return refuse(log, why);
    log->is_earlier_log = size;
    *transport = (struct transport){.ops = &ops, .state = log};
    return true;
}

bool log_file_close(struct log_file *log, struct message *why)
{
    log->file->Close(log->file);
    log->file = NULL;
    return !log->failure ||
           message_add(why, "cannot write all of %s: %s", log->name.text,
                       log->failure == EFI_VOLUME_FULL ? "the disk is full"
                                                       : "the disk reports an error");
}
