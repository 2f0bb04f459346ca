/* pmckit.efi: profiles one program from its entry to its exit. */
#include "agent/uefi/files.h"
#include "agent/uefi/port.h"
#include "agent/uefi/selftest.h"
#include "drivers/qemu/devices.h"

#include <efishell.h>

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system);

static const char usage[] =
    "usage: pmckit.efi [OPTIONS] PROGRAM.efi [ARGUMENTS]\n"
    "       pmckit.efi --selftest\n"
    "  -e EVENT       sample this event (default: cycles, or time without a PMU)\n"
    "  -s EVENT       count this event\n"
    "  -F HZ, -n N    sample HZ times a second (default: 1000), or every N events\n"
    "  -o FILE        write the log to FILE (default: pmckit.pmclog)\n"
    "  --serial PORT  send it to com1..com4, a port number, mmio:ADDRESS or console\n"
    "  --baud N       set that port's rate\n"
    "With no arguments, it reads them from pmckit.cfg in its own folder.\n"
    "Example: pmckit.efi -o boot.pmclog \\EFI\\debian\\grubx64.efi\n";

static void connect_everything(void)
{
    EFI_HANDLE *handles;
    UINTN count;

    if (EFI_ERROR(firmware.boot->LocateHandleBuffer(AllHandles, NULL, NULL, &count, &handles)))
        return;
    for (UINTN i = 0; i < count; i++)
        firmware.boot->ConnectController(handles[i], NULL, NULL, TRUE);
    firmware.boot->FreePool(handles);
}

/* A program that QEMU hands over seems to come from the first disk, if there is one. */
static EFI_HANDLE home_device(void)
{
    EFI_HANDLE *handles, home = firmware.loaded->DeviceHandle;
    UINTN count;

    if (!fw_cfg_open("opt/pmckit/disk"))
        return home;
    connect_everything();
    if (EFI_ERROR(firmware.boot->LocateHandleBuffer(
            ByProtocol, GUID(EFI_SIMPLE_FILE_SYSTEM_PROTOCOL_GUID), NULL, &count, &handles)))
        return home;
    while (count--)
        home = firmware_protocol(handles[count], GUID(EFI_BLOCK_IO_PROTOCOL_GUID)) ? handles[count]
                                                                                   : home;
    firmware.boot->FreePool(handles);
    return home;
}

static EFI_STATUS load(struct span name, bool from_qemu, EFI_HANDLE *program)
{
    struct message rooted = {0};

    message_add(&rooted, "\\%.*s", SPAN_ARGS(name));

    EFI_DEVICE_PATH *path =
        from_qemu ? path_on_device(home_device(), span_of(rooted.text)) : path_of_file(name);
    const uint32_t size = from_qemu ? fw_cfg_open("opt/pmckit/target") : 0;
    void *bytes = size ? firmware_allocate(size) : NULL;

    if (bytes)
        fw_cfg_read(bytes, size);

    const EFI_STATUS status =
        firmware.boot->LoadImage(FALSE, firmware.image, path, bytes, size, program);

    if (status == EFI_SECURITY_VIOLATION) /* it is loaded, but may not be started */
        firmware.boot->UnloadImage(*program);
    if (bytes)
        firmware.boot->FreePool(bytes);
    if (path)
        firmware.boot->FreePool(path);
    return status;
}

static const char *load_failure(EFI_STATUS status)
{
    if (status == EFI_NOT_FOUND)
        return "there is no such file";
    if (status == EFI_SECURITY_VIOLATION || status == EFI_ACCESS_DENIED)
        return "Secure Boot does not allow it";
    return status == EFI_OUT_OF_RESOURCES ? "there is not enough memory"
                                          : "it is not an x86-64 UEFI program";
}

static EFI_SHELL_PARAMETERS_PROTOCOL parameters;

/* As the Shell would: the load options, and if a Shell started us, its argument vector. */
static void pass_arguments(EFI_HANDLE program, struct span text)
{
    static CHAR16 wide[4096];
    EFI_LOADED_IMAGE *loaded = firmware_protocol(program, GUID(EFI_LOADED_IMAGE_PROTOCOL_GUID));
    const EFI_SHELL_PARAMETERS_PROTOCOL *ours =
        firmware_protocol(firmware.image, GUID(EFI_SHELL_PARAMETERS_PROTOCOL_GUID));
    struct span word;
    UINTN count = 0;

    while (text.length && (uint8_t)text.text[0] <= ' ')
        text = (struct span){text.text + 1, text.length - 1};
    while (text.length && (uint8_t)text.text[text.length - 1] <= ' ')
        text.length--;
    for (struct span rest = text; span_next_word(&rest, &word);)
        count++;

    /* shim takes a lone word for the name of its second stage, and would start itself. */
    if (count > 1 || ours) {
        loaded->LoadOptionsSize = (UINT32)(2 * (widen(wide, sizeof wide / sizeof *wide, text) + 1));
        loaded->LoadOptions = wide;
    }
    if (ours && count <= ours->Argc) {
        parameters = *ours;
        parameters.Argv += ours->Argc - count;
        parameters.Argc = count;
        firmware.boot->InstallProtocolInterface(&program, GUID(EFI_SHELL_PARAMETERS_PROTOCOL_GUID),
                                                EFI_NATIVE_INTERFACE, &parameters);
    }
}

static EFI_STATUS launch(const struct command_line *line, struct span name, struct message *why)
{
    EFI_HANDLE program = NULL;
    EFI_STATUS status = load(name, line->from_qemu, &program);

    if (EFI_ERROR(status)) {
        message_add(why, "cannot load %.*s: %s", SPAN_ARGS(name), load_failure(status));
        return status;
    }
    if (!line->setup.idle && !port_start(&line->session, why)) {
        firmware.boot->UnloadImage(program);
        return EFI_UNSUPPORTED;
    }
    pass_arguments(program, line->rest);
    status = firmware.boot->StartImage(program, NULL, NULL);

    /* Unloading the program takes only the firmware's own protocols off its handle. */
    if (parameters.Argv)
        firmware.boot->UninstallProtocolInterface(program, GUID(EFI_SHELL_PARAMETERS_PROTOCOL_GUID),
                                                  &parameters);
    return status;
}

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    static struct command_line line;
    struct message why = {0}, ignored = {0};
    EFI_STATUS status = EFI_INVALID_PARAMETER;
    struct span name;

    firmware_init(image, system);

    const bool parsed = command_line_read(&line, &why);
    struct span rest = line.rest;

    if (parsed && line.setup.selftest) {
        status = run_selftest(&line) ? EFI_SUCCESS : EFI_DEVICE_ERROR;
    } else if (parsed && (line.setup.help || !span_next_word(&rest, &name))) {
        firmware_print(usage);
        status = line.setup.help ? EFI_SUCCESS : status;
    } else {
        /* Even after bad options, `pmckit run` gets a log that says what is wrong with them. */
        const struct agent *agent = parsed || line.from_qemu
                                        ? port_open(&line, PORT_LAUNCHER, parsed ? &why : &ignored)
                                        : NULL;

        if (parsed && agent)
            status = launch(&line, name, &why);
        if (why.length)
            port_report_failure(&why, status);
        port_close(EXIT_RETURNED, status);
    }
    if (line.from_qemu)
        system->RuntimeServices->ResetSystem(EfiResetShutdown, EFI_SUCCESS, 0, NULL);
    return status;
}
