#include "agent/uefi/hooks.h"

struct hook_jump {
    uint8_t code[8];
    void *volatile target;
};

static void set_slot(const struct hook *hook, void *function)
{
    *hook->slot = function;
    if (hook->table)
        firmware_seal(hook->table);
}

bool hook_install(struct hook *hook, void *slot, EFI_TABLE_HEADER *table, void *function)
{
    /* jmp *2(%rip), and padding. */
    const struct hook_jump jump = {{0xFF, 0x25, 2, 0, 0, 0, 0xCC, 0xCC}, function};
    void *memory;

    if (EFI_ERROR(firmware.boot->AllocatePool(EfiBootServicesCode, sizeof jump, &memory)))
        return false;
    *hook = (struct hook){slot, table, *(void **)slot, memory};
    *hook->jump = jump;
    set_slot(hook, memory);
    return true;
}

void hook_remove(struct hook *hook)
{
    if (!hook->slot)
        return;
    hook->jump->target = hook->found;
    if (*hook->slot == hook->jump)
        set_slot(hook, hook->found);
    else
        hook->jump = NULL;
    hook->slot = NULL;
}

void hook_tear_out(struct hook *hook)
{
    const struct hook installed = *hook;

    hook_remove(hook);
    if (installed.slot)
        set_slot(&installed, installed.found);
}

void hook_release(struct hook *hook)
{
    if (hook->jump)
        firmware.boot->FreePool(hook->jump);
    hook->jump = NULL;
}
