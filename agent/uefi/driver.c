/* The resident driver: it profiles whatever runs from its load to ExitBootServices. */
#include "agent/uefi/port.h"
#include "agent/uefi/shell_command.h"

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system);

/* An EDK2 platform that builds the driver in can put options here; see docs/manual/boards.md. */
#ifndef PMCKIT_BUILT_IN_OPTIONS
#define PMCKIT_BUILT_IN_OPTIONS ""
#endif

static EFIAPI EFI_STATUS unload(EFI_HANDLE image)
{
    (void)image;
    shell_command_remove();
    port_close(EXIT_STOPPED, 0);
    return EFI_SUCCESS;
}

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    static struct command_line line;
    struct span built_in = span_of(PMCKIT_BUILT_IN_OPTIONS);
    struct message why = {0}, ignored = {0};

    firmware_init(image, system);

    const bool parsed = agent_options_parse(&built_in, &line.session, &line.setup, &why) &&
                        command_line_read(&line, &why);
    struct agent *agent =
        parsed || line.from_qemu ? port_open(&line, PORT_RESIDENT, parsed ? &why : &ignored) : NULL;

    if (parsed && agent &&
        (line.setup.idle || !port_has_reader() || port_start(&line.session, &why))) {
        firmware.loaded->Unload = unload;
        shell_command_install(agent);
        return EFI_SUCCESS;
    }
    port_report_failure(&why, EFI_UNSUPPORTED);
    port_close(EXIT_AGENT_ERROR, EFI_UNSUPPORTED);
    return EFI_UNSUPPORTED;
}
