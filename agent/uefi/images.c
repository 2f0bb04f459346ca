#include "agent/uefi/images.h"

#include "agent/core/images.h"
#include "agent/core/upkeep.h"
#include "agent/uefi/firmware.h"
#include "agent/uefi/grub.h"
#include "agent/uefi/tables.h"

/* clang-format off */
#define FIRMWARE_VOLUME_GUID \
    {0x220E73B6, 0x6BDB, 0x4413, {0x84, 0x05, 0xB9, 0x74, 0xB1, 0x08, 0x61, 0x9A}}
/* clang-format on */

enum {
    MOST_WATCHED = 256,
    MOST_PATH_NODES = 64,
    FIRMWARE_FILE_NODE = 6,
    SECTION_USER_INTERFACE = 0x15,
};

struct firmware_volume {
    void *attribute_and_file_functions[3];
    EFI_STATUS(EFIAPI *read_section)
    (struct firmware_volume *volume, const EFI_GUID *file, UINT8 type, UINTN instance,
     void **buffer, UINTN *size, UINT32 *trust);
};

/* The images that may yet go away: applications, and all that came after the agent. */
static struct watched {
    EFI_HANDLE handle;
    uint64_t base, size;
    bool is_gone;
} watched[MOST_WATCHED];

static uint32_t watched_count;
static EFI_EVENT load_event;
static void *registration;

static void name_firmware_file(const EFI_LOADED_IMAGE *loaded, const void *unaligned,
                               struct message *name)
{
    struct firmware_volume *volume =
        firmware_protocol(loaded->DeviceHandle, GUID(FIRMWARE_VOLUME_GUID));
    CHAR16 wide[IMAGE_NAME_MAX + 1] = {0};
    void *buffer = wide;
    UINTN size = sizeof wide - sizeof *wide;
    UINT32 trust;
    EFI_GUID file;

    __builtin_memcpy(&file, unaligned, sizeof file);
    if (volume && !EFI_ERROR(volume->read_section(volume, &file, SECTION_USER_INTERFACE, 0, &buffer,
                                                  &size, &trust)))
        name->length = (uint32_t)narrow(name->text, sizeof name->text, wide, IMAGE_NAME_MAX);
    if (!name->length)
        message_add(name, "%08x-%04x-%04x", file.Data1, file.Data2, file.Data3);
}

static void find_name(const EFI_LOADED_IMAGE *loaded, struct message *name, struct message *path)
{
    const EFI_DEVICE_PATH *node = loaded->FilePath;
    char part[IMAGE_PATH_MAX + 1];

    for (unsigned count = 0; node && !IsDevicePathEndType(node) && count < MOST_PATH_NODES;
         count++) {
        const size_t size = (size_t)DevicePathNodeLength(node);

        if (size < sizeof *node)
            break;
        if (node->Type == MEDIA_DEVICE_PATH && node->SubType == FIRMWARE_FILE_NODE)
            name_firmware_file(loaded, node + 1, name);
        if (node->Type == MEDIA_DEVICE_PATH && node->SubType == MEDIA_FILEPATH_DP) {
            narrow(part, sizeof part, (const CHAR16 *)(node + 1), (size - sizeof *node) / 2);
            message_add(path, "%s%s", path->length && *part != '\\' ? "\\" : "", part);
        }
        node = NextDevicePathNode(node);
    }
}

static void announce(struct agent *agent, const EFI_LOADED_IMAGE *loaded)
{
    struct message name = {0}, path = {0};
    struct image_record record;
    struct pe_image pe;
    const uint32_t size = (uint32_t)loaded->ImageSize;

    if (loaded->ImageSize != size || !is_readable((uintptr_t)loaded->ImageBase, size))
        return;
    if (loaded == firmware.loaded)
        message_add(&name, "pmckit");
    else
        find_name(loaded, &name, &path);
    pe_describe(&record, loaded->ImageBase, size, name.text, path.text);
    agent_add_image(agent, &record);
    if (pe_open(&pe, loaded->ImageBase, size, true))
        grub_consider(&pe);
}

static const EFI_LOADED_IMAGE *loaded_image(EFI_HANDLE handle)
{
    return firmware_protocol(handle, GUID(EFI_LOADED_IMAGE_PROTOCOL_GUID));
}

/* The held samples go between the new images and the ends of the old ones: they may need both. */
void images_rescan(struct agent *agent)
{
    for (struct watched *image = watched; image < watched + watched_count; image++) {
        const EFI_LOADED_IMAGE *loaded = loaded_image(image->handle);

        image->is_gone = !loaded;
        if (loaded &&
            ((uintptr_t)loaded->ImageBase != image->base || loaded->ImageSize != image->size)) {
            /* shim writes its second stage over its own entry, and is still on the stack. */
            image->base = (uintptr_t)loaded->ImageBase;
            image->size = loaded->ImageSize;
            announce(agent, loaded);
        }
    }
    grub_scan(agent);
    agent_release_held(agent);
    for (struct watched *image = watched + watched_count; image-- > watched;) {
        if (!image->is_gone)
            continue;
        grub_forget(agent, image->base);
        if (image->size)
            agent_remove_image(agent,
                               (struct address_range){image->base, image->base + image->size});
        *image = watched[--watched_count];
    }
}

/* The firmware may give a new image the handle of one that has gone. */
static void forget_handle(struct agent *agent, EFI_HANDLE handle)
{
    for (struct watched *image = watched + watched_count; image-- > watched;) {
        if (image->handle == handle) {
            grub_forget(agent, image->base);
            *image = watched[--watched_count];
        }
    }
}

static void add_image(struct agent *agent, EFI_HANDLE handle, bool is_new)
{
    const EFI_LOADED_IMAGE *loaded = loaded_image(handle);

    if (!loaded)
        return;
    forget_handle(agent, handle);
    if (is_new) {
        agent_finish_walks(agent); /* an image that is found to be gone would end them */
        images_rescan(agent);
    }
    announce(agent, loaded);
    if ((is_new || loaded->ImageCodeType == EfiLoaderCode) && watched_count < MOST_WATCHED)
        watched[watched_count++] =
            (struct watched){handle, (uintptr_t)loaded->ImageBase, loaded->ImageSize, false};
}

static EFI_HANDLE next_new_handle(void)
{
    EFI_HANDLE handle;
    UINTN size = sizeof handle;

    return EFI_ERROR(
               firmware.boot->LocateHandle(ByRegisterNotify, NULL, registration, &size, &handle))
               ? NULL
               : handle;
}

static EFIAPI void on_load(EFI_EVENT event, void *agent)
{
    (void)event;
    for (EFI_HANDLE handle; (handle = next_new_handle());)
        add_image(agent, handle, true);
}

bool images_watch(struct agent *agent, struct message *why)
{
    EFI_BOOT_SERVICES *boot = firmware.boot;
    EFI_GUID guid = EFI_LOADED_IMAGE_PROTOCOL_GUID;
    EFI_HANDLE *handles;
    UINTN count;

    if (EFI_ERROR(boot->CreateEvent(EVT_NOTIFY_SIGNAL, TPL_NOTIFY, on_load, agent, &load_event)) ||
        EFI_ERROR(boot->RegisterProtocolNotify(&guid, load_event, &registration)) ||
        EFI_ERROR(boot->LocateHandleBuffer(ByProtocol, &guid, NULL, &count, &handles)))
        return message_add(why, "the firmware does not report loaded images");

    /* EDK2 counts the images that exist as new to a registration. UEFI does not promise that. */
    while (next_new_handle())
        continue;
    for (UINTN i = 0; i < count; i++)
        add_image(agent, handles[i], false);
    boot->FreePool(handles);
    return true;
}

void images_unwatch(void)
{
    if (load_event)
        firmware.boot->CloseEvent(load_event);
    load_event = NULL;
}
