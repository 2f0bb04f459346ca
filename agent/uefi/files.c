#include "agent/uefi/files.h"

#include <efishell.h>

enum {
    LONGEST_PATH = 256
};

static size_t path_size(const EFI_DEVICE_PATH *path)
{
    const EFI_DEVICE_PATH *node = path;

    while (!IsDevicePathEndType(node))
        node = NextDevicePathNode(node);
    return (size_t)((const char *)node - (const char *)path);
}

static size_t widen_path(CHAR16 wide[LONGEST_PATH], struct span name)
{
    const size_t count = widen(wide, LONGEST_PATH, name);

    for (size_t i = 0; i < count; i++)
        wide[i] = wide[i] == '/' ? '\\' : wide[i];
    return count;
}

EFI_DEVICE_PATH *path_on_device(EFI_HANDLE device, struct span name)
{
    const EFI_DEVICE_PATH *start = firmware_protocol(device, GUID(EFI_DEVICE_PATH_PROTOCOL_GUID));
    CHAR16 wide[LONGEST_PATH];
    const size_t node_size = sizeof *start + 2 * (widen_path(wide, name) + 1);
    const size_t start_size = start ? path_size(start) : 0;
    uint8_t *path = start ? firmware_allocate(start_size + node_size + sizeof *start) : NULL;

    if (!path)
        return NULL;

    EFI_DEVICE_PATH *node = (EFI_DEVICE_PATH *)(path + start_size);

    __builtin_memcpy(path, start, start_size);
    *node = (EFI_DEVICE_PATH){
        MEDIA_DEVICE_PATH, MEDIA_FILEPATH_DP, {(UINT8)node_size, (UINT8)(node_size >> 8)}};
    __builtin_memcpy(node + 1, wide, node_size - sizeof *node);
    *NextDevicePathNode(node) =
        (EFI_DEVICE_PATH){END_DEVICE_PATH_TYPE, END_ENTIRE_DEVICE_PATH_SUBTYPE, {sizeof *node, 0}};
    return (EFI_DEVICE_PATH *)path;
}

/* Joins the file nodes of a path. */
static void file_name_of(const EFI_DEVICE_PATH *node, struct message *name)
{
    char part[LONGEST_PATH];

    for (; node && !IsDevicePathEndType(node); node = NextDevicePathNode(node)) {
        if (node->Type != MEDIA_DEVICE_PATH || node->SubType != MEDIA_FILEPATH_DP)
            continue;
        narrow(part, sizeof part, (const CHAR16 *)(node + 1),
               (size_t)DevicePathNodeLength(node) / 2 - 2);
        message_add(name, "%s%s",
                    *part == '\\' || (name->length && name->text[name->length - 1] == '\\') ? ""
                                                                                            : "\\",
                    part);
    }
}

static EFI_DEVICE_PATH *path_beside_agent(struct span name)
{
    struct message path = {0};

    if (name.length && name.text[0] != '\\' && name.text[0] != '/')
        file_name_of(firmware.loaded->FilePath, &path);
    while (path.length && path.text[path.length - 1] != '\\')
        path.length--;
    message_add(&path, "%.*s", SPAN_ARGS(name));
    return path_on_device(firmware.loaded->DeviceHandle, span_of(path.text));
}

EFI_DEVICE_PATH *path_of_file(struct span name)
{
    EFI_SHELL_PROTOCOL *shell = firmware_find_protocol(GUID(EFI_SHELL_PROTOCOL_GUID));
    CHAR16 wide[LONGEST_PATH];

    widen_path(wide, name);

    EFI_DEVICE_PATH *path = shell ? shell->GetDevicePathFromFilePath(wide) : NULL;

    return path ? path : path_beside_agent(name);
}

/* Frees `path`. */
static EFI_FILE *open_path(EFI_DEVICE_PATH *path, uint64_t mode)
{
    EFI_GUID guid = EFI_SIMPLE_FILE_SYSTEM_PROTOCOL_GUID;
    EFI_DEVICE_PATH *rest = path;
    EFI_HANDLE device = NULL;
    EFI_FILE *root, *file = NULL;
    struct message name = {0};
    CHAR16 wide[LONGEST_PATH];

    if (!path)
        return NULL;
    firmware.boot->LocateDevicePath(&guid, &rest, &device);
    file_name_of(rest, &name);
    widen_path(wide, span_of(name.text));
    firmware.boot->FreePool(path);

    EFI_SIMPLE_FILE_SYSTEM_PROTOCOL *volume = firmware_protocol(device, &guid);

    if (!volume || EFI_ERROR(volume->OpenVolume(volume, &root)))
        return NULL;
    if (EFI_ERROR(root->Open(root, &file, wide, mode, 0)))
        file = NULL;
    root->Close(root);
    return file;
}

EFI_FILE *file_open(struct span name, uint64_t mode)
{
    return open_path(path_of_file(name), mode);
}

static void blank_comments(char *text)
{
    for (bool at_start = true, in_comment = false; *text; text++) {
        const bool ends_line = *text == '\n' || *text == '\r';

        in_comment = !ends_line && (in_comment || (at_start && *text == '#'));
        at_start = ends_line || (at_start && (uint8_t)*text <= ' ');
        if (in_comment)
            *text = ' ';
    }
}

bool read_options_file(char *text, uint32_t size, struct message *why)
{
    EFI_FILE *file = open_path(path_beside_agent(span_of("pmckit.cfg")), EFI_FILE_MODE_READ);
    CHAR16 wide[OPTIONS_FILE_BYTES / 2] = {0};
    const char *bytes = (const char *)wide;
    UINTN length = sizeof wide - sizeof *wide;

    *text = '\0';
    if (!file)
        return true;
    if (EFI_ERROR(file->Read(file, &length, wide)))
        length = 0;
    file->Close(file);
    if (length == sizeof wide - sizeof *wide)
        return message_add(why, "pmckit.cfg must be shorter than %lu bytes", length);

    /* The Shell's editor and its redirection write UTF-16. */
    for (size_t i = wide[0] == 0xFFFE ? length / 2 : 0; i--;)
        wide[i] = __builtin_bswap16(wide[i]);
    if (wide[0] == 0xFEFF || (length > 1 && !bytes[1]))
        narrow(text, size, wide + (wide[0] == 0xFEFF), length / 2);
    else
        span_copy(text, size,
                  span_of(__builtin_memcmp(bytes, "\xEF\xBB\xBF", 3) ? bytes : bytes + 3));
    blank_comments(text);
    return true;
}
