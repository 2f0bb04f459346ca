#include "agent/uefi/endings.h"

#include "agent/uefi/hooks.h"

static const EFI_GUID reset_notification_guid = {
    0x9DA34AE0, 0xEAF9, 0x4BBF, {0x8E, 0xC3, 0xFD, 0x60, 0x22, 0x6C, 0x44, 0xBE}};

struct reset_notification {
    EFI_STATUS(EFIAPI *add)(struct reset_notification *self, EFI_RESET_SYSTEM notify);
    EFI_STATUS(EFIAPI *remove)(struct reset_notification *self, EFI_RESET_SYSTEM notify);
};

static struct {
    ending_handler *handler;
    EFI_EVENT exit_event;
    struct reset_notification *notification;
    struct hook exit_hook, reset_hook;
} endings;

static EFIAPI void on_exit_boot_services(EFI_EVENT event, void *context)
{
    (void)event, (void)context;
    endings.handler(EXIT_BOOT_SERVICES, 0, false);
}

static UINTN map_key(void)
{
    static uint8_t map[64 * 1024];
    UINTN size = sizeof map, key = 0, step;
    UINT32 version;

    firmware.boot->GetMemoryMap(&size, (void *)map, &key, &step, &version);
    return key;
}

/*
 * Writing a file changes the memory map, but only in memory that the caller is about to get anyway.
 * So a key that was good is replaced by the new one, as not every loader tries again.
 */
static EFIAPI EFI_STATUS before_exit_boot_services(EFI_HANDLE image, UINTN key)
{
    const bool was_current = key == map_key();

    endings.handler(EXIT_BOOT_SERVICES, 0, true);
    return ((EFI_EXIT_BOOT_SERVICES)endings.exit_hook.found)(image, was_current ? map_key() : key);
}

/* As a hook it goes on to reset the machine; as a notification it only listens. */
static EFIAPI EFI_STATUS on_reset(EFI_RESET_TYPE type, EFI_STATUS status, UINTN size, CHAR16 *data)
{
    const EFI_RESET_SYSTEM reset = (EFI_RESET_SYSTEM)endings.reset_hook.found;

    endings.handler(type == EfiResetShutdown ? EXIT_POWERED_OFF : EXIT_RESET, status, true);
    return reset ? reset(type, status, size, data) : EFI_SUCCESS;
}

/* Before UEFI 2.7 there is no notification, and ResetSystem must be hooked. */
static bool watch_resets(void)
{
    EFI_RUNTIME_SERVICES *runtime = firmware.system->RuntimeServices;
    struct reset_notification *notification =
        firmware_find_protocol((EFI_GUID *)&reset_notification_guid);

    if (!notification || EFI_ERROR(notification->add(notification, on_reset)))
        return hook_install(&endings.reset_hook, (void *)&runtime->ResetSystem, &runtime->Hdr,
                            (void *)on_reset);
    endings.notification = notification;
    return true;
}

bool endings_watch(ending_handler *handler, bool needs_firmware)
{
    EFI_BOOT_SERVICES *boot = firmware.boot;

    endings.handler = handler;
    return !EFI_ERROR(boot->CreateEvent(EVT_SIGNAL_EXIT_BOOT_SERVICES, TPL_NOTIFY,
                                        on_exit_boot_services, NULL, &endings.exit_event)) &&
           watch_resets() &&
           (!needs_firmware || hook_install(&endings.exit_hook, (void *)&boot->ExitBootServices,
                                            &boot->Hdr, (void *)before_exit_boot_services));
}

void endings_unhook(enum exit_reason reason)
{
    hook_remove(&endings.exit_hook);

    /* The OS will reuse our jump's memory, so a later hook that led to it would crash a reboot. */
    if (reason == EXIT_BOOT_SERVICES)
        hook_tear_out(&endings.reset_hook);
    else
        hook_remove(&endings.reset_hook);
}

void endings_release(void)
{
    if (endings.notification)
        endings.notification->remove(endings.notification, on_reset);
    if (endings.exit_event)
        firmware.boot->CloseEvent(endings.exit_event);
    hook_release(&endings.exit_hook);
    hook_release(&endings.reset_hook);
    __builtin_memset(&endings, 0, sizeof endings);
}
