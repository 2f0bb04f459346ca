#include "host/target/qemu/program.h"

#include <elf.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/pe.h"
#include "host/util/memory.h"
#include "host/util/paths.h"

enum {
    /* A ROM this large covers the TPM's address, where OVMF would otherwise poll for 1.5 s. */
    PADDED_FIRMWARE_BYTES = 0x12C0000,
    LARGEST_FIRMWARE = 16 << 20,
    MULTIBOOT_SEARCH_BYTES = 8192,
    MULTIBOOT_HAS_ADDRESSES = 1 << 16,
    XEN_ENTRY_NOTE = 18,
};

#define MULTIBOOT_MAGIC 0x1BADB002u

enum program_kind program_kind(const char *path)
{
    struct stat status;
    size_t size = 0;
    const char *bytes =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? map_file(path, &size) : NULL;
    enum program_kind kind = PROGRAM_NONE;

    if (bytes && size >= SELFMAG)
        kind = memcmp(bytes, ELFMAG, SELFMAG) == 0 ? PROGRAM_KERNEL
               : memcmp(bytes, "MZ", 2) == 0       ? PROGRAM_UEFI
                                                   : kind;
    unmap_file(bytes, size);
    return kind;
}

static void put(int descriptor, const void *bytes, size_t size, size_t offset, struct error *error)
{
    if (pwrite(descriptor, bytes, size, (off_t)offset) != (ssize_t)size)
        error_set(error, EX_OSERR, "cannot fill a file in memory: %m");
}

static int unless_failed(int descriptor, const struct error *error)
{
    if (error->status && descriptor >= 0)
        close(descriptor);
    return error->status ? -1 : descriptor;
}

int memory_file(const void *bytes, size_t size, struct error *error)
{
    int descriptor = memfd_create("pmckit", MFD_CLOEXEC);

    if (descriptor < 0 || ftruncate(descriptor, (off_t)size) != 0)
        error_set(error, EX_OSERR, "cannot make a file in memory: %m");
    else if (bytes)
        put(descriptor, bytes, size, 0, error);
    return unless_failed(descriptor, error);
}

static const uint8_t *read_whole(const char *path, size_t *size, struct error *error)
{
    const uint8_t *bytes = map_file(path, size);

    if (!bytes)
        error_set(error, EX_NOINPUT, "%s: cannot read: %m", path);
    return bytes;
}

int open_uefi_program(const char *path, struct error *error)
{
    size_t size;
    const uint8_t *bytes = read_whole(path, &size, error);
    struct pe_image pe;
    int descriptor = -1;

    if (!bytes)
        return -1;
    if (pe_open(&pe, bytes, size, false) &&
        pe.header->subsystem - (unsigned)PE_SUBSYSTEM_EFI_APPLICATION <= 2)
        descriptor = memory_file(bytes, size, error);
    else
        error_set(error, EX_DATAERR, "%s: is not an x86-64 UEFI program", path);
    unmap_file(bytes, size);
    return descriptor;
}

static const uint32_t *multiboot_header(const uint8_t *bytes, size_t size)
{
    const uint32_t *words = (const void *)bytes;

    for (size_t i = 0; i + 3 <= MIN(size, (size_t)MULTIBOOT_SEARCH_BYTES) / 4; i++) {
        if (words[i] == MULTIBOOT_MAGIC && words[i] + words[i + 1] + words[i + 2] == 0)
            return words + i;
    }
    return NULL;
}

static void narrow_headers(int descriptor, const uint8_t *bytes, size_t size, const char *path,
                           struct error *error)
{
    const Elf64_Ehdr *wide = (const void *)bytes;
    Elf32_Ehdr header = {.e_type = ET_EXEC,
                         .e_machine = EM_386,
                         .e_version = EV_CURRENT,
                         .e_entry = (Elf32_Addr)wide->e_entry,
                         .e_phoff = (Elf32_Off)size,
                         .e_ehsize = sizeof(header),
                         .e_phentsize = sizeof(Elf32_Phdr),
                         .e_phnum = wide->e_phnum};
    Elf64_Phdr from;

    if (wide->e_phoff > size || wide->e_phnum > (size - wide->e_phoff) / sizeof(from)) {
        error_set(error, EX_DATAERR, "%s: its program headers lie outside the file", path);
        return;
    }
    memcpy(header.e_ident, wide->e_ident, EI_NIDENT);
    header.e_ident[EI_CLASS] = ELFCLASS32;
    put(descriptor, &header, sizeof(header), 0, error);
    for (size_t i = 0; i < wide->e_phnum; i++) {
        memcpy(&from, bytes + wide->e_phoff + i * sizeof(from), sizeof(from));

        Elf32_Phdr to = {from.p_type,
                         (Elf32_Off)from.p_offset,
                         (Elf32_Addr)from.p_vaddr,
                         (Elf32_Addr)from.p_paddr,
                         (Elf32_Word)from.p_filesz,
                         (Elf32_Word)from.p_memsz,
                         from.p_flags,
                         (Elf32_Word)from.p_align};

        put(descriptor, &to, sizeof(to), size + i * sizeof(to), error);
    }
}

int open_kernel(const char *path, struct error *error)
{
    static const uint8_t pvh_note[] = {XEN_ENTRY_NOTE, 0, 0, 0, 'X', 'e', 'n', 0};
    size_t size;
    const uint8_t *bytes = read_whole(path, &size, error);

    if (!bytes)
        return -1;

    const uint32_t *multiboot = multiboot_header(bytes, size);

    if (size < sizeof(Elf64_Ehdr) ||
        (!multiboot && !memmem(bytes, size, pvh_note, sizeof(pvh_note))))
        error_set(error, EX_DATAERR,
                  "%s: has neither a PVH note nor a multiboot header, so QEMU cannot boot it. "
                  "For a GNU-EFI program, name the .efi file",
                  path);

    int descriptor = memory_file(bytes, size, error);

    if (descriptor >= 0 && multiboot && !(multiboot[1] & MULTIBOOT_HAS_ADDRESSES) &&
        bytes[EI_CLASS] == ELFCLASS64)
        narrow_headers(descriptor, bytes, size, path, error);
    unmap_file(bytes, size);
    return unless_failed(descriptor, error);
}

static const char *find_firmware(void)
{
    static const char *const places[] = {
        "/usr/share/ovmf/OVMF.fd", /* Debian and Ubuntu */
        "/usr/share/OVMF/OVMF_CODE_4M.fd", "/usr/share/edk2/ovmf/OVMF_CODE.fd", /* Fedora */
        "/usr/share/edk2/x64/OVMF.4m.fd",                                       /* Arch */
        "/usr/share/edk2/x64/OVMF.fd",     "/usr/share/edk2-ovmf/x64/OVMF.fd",
    };

    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        if (access(places[i], R_OK) == 0)
            return places[i];
    }
    return NULL;
}

/* Returns the offset of what it has put before `end`. */
static size_t put_firmware(int descriptor, const char *path, size_t end, struct error *error)
{
    size_t size;
    const uint8_t *bytes = read_whole(path, &size, error);

    if (!bytes)
        return end;
    if (size % 4096 || size > MIN(end, (size_t)LARGEST_FIRMWARE) ||
        memcmp(bytes + 40, "_FVH", 4) != 0) {
        error_set(error, EX_DATAERR, "%s: is not an OVMF image", path);
    } else {
        end -= size;
        put(descriptor, bytes, size, end, error);
    }
    unmap_file(bytes, size);
    return end;
}

int open_firmware(const char *path, struct file_ledger *files, struct error *error)
{
    path = path ? path : find_firmware();
    if (!path) {
        error_set(error, EX_UNAVAILABLE,
                  "cannot find OVMF. Install it (Debian: ovmf; Fedora and Arch: "
                  "edk2-ovmf), or give --firmware FILE");
        return -1;
    }

    char *variables = xstrdup(path);
    char *code = strstr((char *)lbasename(variables), "CODE");
    int descriptor = memory_file(NULL, PADDED_FIRMWARE_BYTES, error);
    size_t start = put_firmware(descriptor, path, PADDED_FIRMWARE_BYTES, error);
    uint8_t erased[4096];

    ledger_add_input(files, path);

    /* A split build's variable store goes just below its code. */
    if (code) {
        memcpy(code, "VARS", sizeof("VARS") - 1);
        ledger_add_input(files, variables);
        if (access(variables, R_OK) == 0)
            put_firmware(descriptor, variables, start, error);
    }
    free(variables);
    memset(erased, 0xFF, sizeof(erased));
    for (size_t offset = 0; offset < 5 * sizeof(erased); offset += sizeof(erased))
        put(descriptor, erased, sizeof(erased), offset, error);
    return unless_failed(descriptor, error);
}
