#include "agent/uefi/port.h"

#include <efishell.h>

#include "agent/platform.h"
#include "agent/session.h"
#include "agent/uefi/files.h"
#include "agent/uefi/images.h"
#include "agent/uefi/processors.h"

enum {
    MIB = 1 << 20,
    POLL_100_NS = 100000,
    FILE_POLL_100_NS = 1000000,
    RECORDS_PER_POLL = 256,
    POLLS_PER_READ = 100,
    WORK_PER_POLL = 25 * UNWIND_SAMPLE_WORK,
    STALL_US = 10000,
};

static struct {
    void *memory;
    bool has_agent, running, writes_file;
    EFI_EVENT poll, file_poll, exit_event;
    EFI_EXIT_BOOT_SERVICES exit_boot_services;
    EFI_RESET_SYSTEM reset_system;
} port;

/* The Shell and most boot loaders put the program's own name first. */
static struct span without_own_name(struct span text)
{
    struct span rest = text, word;

    if (!span_next_word(&rest, &word))
        return rest;

    const bool in_shell =
        firmware_protocol(firmware.image, GUID(EFI_SHELL_PARAMETERS_PROTOCOL_GUID));
    const size_t length = sizeof "pmckit.efi" - 1;

    return in_shell ||
                   (word.length >= length &&
                    span_is((struct span){word.text + word.length - length, length}, "pmckit.efi"))
               ? rest
               : text;
}

bool port_read_command_line(struct command_line *line, struct message *why)
{
    static char text[2 * OPTIONS_FILE_BYTES]; /* UTF-8 can be longer than UTF-16 */
    struct span probe, word;

    narrow(text, sizeof text, firmware.loaded->LoadOptions,
           firmware.loaded->LoadOptions ? firmware.loaded->LoadOptionsSize / 2 : 0);
    probe = line->rest = without_own_name(span_of(text));

    /* A boot entry's optional data may be any bytes. */
    if (!span_next_word(&probe, &word) || (uint8_t)word.text[0] > 'z') {
        line->rest = fw_cfg_options(text, sizeof text);
        line->from_qemu = line->rest.length;
        if (!line->from_qemu && !read_options_file(text, sizeof text, why))
            return false;
        line->rest = span_of(text);
    }
    return agent_options_parse(&line->rest, &line->session, &line->setup, why);
}

static EFIAPI void poll(EFI_EVENT event, void *context)
{
    static uint32_t polls;

    (void)event, (void)context;
    if (!port.running)
        return;
    agent_catch_up(agent.cpus[0], WORK_PER_POLL);
    if (agent.cpus[0]->holding && !agent.cpus[0]->may_release)
        images_rescan();
    if (++polls % POLLS_PER_READ == 0)
        cpu_obey(agent.cpus[0], REQUEST_READ);
    agent_serve(RECORDS_PER_POLL, true);
}

static EFIAPI void poll_file(EFI_EVENT event, void *context)
{
    (void)event, (void)context;
    file_log_write(false);
}

static void unhook(void)
{
    EFI_RUNTIME_SERVICES *runtime = firmware.system->RuntimeServices;

    processors_unhook();
    if (port.exit_boot_services) {
        firmware.boot->ExitBootServices = port.exit_boot_services;
        firmware_seal(&firmware.boot->Hdr);
    }
    if (port.reset_system) {
        runtime->ResetSystem = port.reset_system;
        firmware_seal(&runtime->Hdr);
    }
}

/* It allocates nothing, so it can run inside ExitBootServices. */
static void stop(enum exit_reason reason, uint64_t status)
{
    if (!port.running)
        return;
    port.running = false;
    unhook();
    agent_shutdown(reason, status);
}

static void finish(enum exit_reason reason, uint64_t status)
{
    struct message why = {0};

    if (port.running) {
        const EFI_TPL level = firmware.boot->RaiseTPL(TPL_HIGH_LEVEL);

        firmware.boot->RestoreTPL(level > TPL_NOTIFY ? level : TPL_NOTIFY);
        if (level <= TPL_NOTIFY && agent.cpus[0]->holding) {
            agent.cpus[0]->recording = false; /* the search is no part of the program */
            agent_catch_up(agent.cpus[0], POSTPONED_MOST_WORK);
            images_rescan();
        }
        stop(reason, status);
        firmware.boot->RestoreTPL(level);
        port.writes_file &= level <= TPL_CALLBACK;
    }
    if (port.file_poll)
        firmware.boot->SetTimer(port.file_poll, TimerCancel, 0);
    if (port.writes_file && !file_log_close(&why))
        firmware_printf("pmckit: %s\n", why.text);
    port.writes_file = false;
}

static EFIAPI void on_exit_boot_services(EFI_EVENT event, void *context)
{
    (void)event, (void)context;
    stop(EXIT_BOOT_SERVICES, 0);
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
 * Writing the file changes the memory map, but only in memory that the caller is about to get
 * anyway. So a key that was good is replaced by the new one, as not every loader tries again.
 */
static EFIAPI EFI_STATUS write_file_and_exit(EFI_HANDLE image, UINTN key)
{
    const bool was_current = key == map_key();

    finish(EXIT_BOOT_SERVICES, 0);
    return port.exit_boot_services(image, was_current ? map_key() : key);
}

static EFIAPI EFI_STATUS finish_and_reset(EFI_RESET_TYPE type, EFI_STATUS status, UINTN size,
                                          CHAR16 *data)
{
    finish(type == EfiResetShutdown ? EXIT_POWERED_OFF : EXIT_RESET, status);
    return port.reset_system(type, status, size, data);
}

static bool start_timer(EFI_EVENT *event, EFI_TPL level, EFI_EVENT_NOTIFY notify, uint64_t period)
{
    return !EFI_ERROR(firmware.boot->CreateEvent(EVT_TIMER | EVT_NOTIFY_SIGNAL, level, notify, NULL,
                                                 event)) &&
           !EFI_ERROR(firmware.boot->SetTimer(*event, TimerPeriodic, period));
}

static bool hook(struct message *why)
{
    EFI_RUNTIME_SERVICES *runtime = firmware.system->RuntimeServices;

    if (EFI_ERROR(firmware.boot->CreateEvent(EVT_SIGNAL_EXIT_BOOT_SERVICES, TPL_NOTIFY,
                                             on_exit_boot_services, NULL, &port.exit_event)) ||
        !start_timer(&port.poll, TPL_NOTIFY, poll, POLL_100_NS) ||
        (port.writes_file &&
         !start_timer(&port.file_poll, TPL_CALLBACK, poll_file, FILE_POLL_100_NS)))
        return message_add(why, "the firmware refused to create an event");
    processors_hook();
    port.reset_system = runtime->ResetSystem;
    runtime->ResetSystem = finish_and_reset;
    firmware_seal(&runtime->Hdr);
    if (port.writes_file) {
        port.exit_boot_services = firmware.boot->ExitBootServices;
        firmware.boot->ExitBootServices = write_file_and_exit;
        firmware_seal(&firmware.boot->Hdr);
    }
    return true;
}

static uint64_t find_tsc_hz(uint64_t hpet_address)
{
    const uint64_t hz = measure_tsc(hpet_address, 0), start = hw_rdtsc();

    if (hz || EFI_ERROR(firmware.boot->Stall(STALL_US)))
        return hz;
    return (hw_rdtsc() - start) * (1000000 / STALL_US);
}

static bool open_agent(const struct setup_options *options, enum port_form form,
                       struct message *why)
{
    struct serial_settings serial = {0};
    struct agent_setup setup = {
        .cpu_count = processors_count(),
        .hpet_address = firmware_hpet_address(),
        .wall_seconds = firmware_wall_seconds(),
        .writer_flags = form == PORT_RESIDENT ? WRITER_WHOLE_BOOT : 0,
        .holds_new_code = true,
    };

    firmware_console_port(&serial.address);
    if (form != PORT_SELFTEST && !choose_link(options, &setup, &serial, why))
        return false;
    port.writes_file =
        options->link == LINK_FILE || (form == PORT_LAUNCHER && !setup.buffer && !setup.serial);
    if (port.writes_file &&
        !file_log_open(options->file.length ? options->file : span_of("pmckit.pmclog"), why))
        return port.writes_file = false;
    setup.memory_size = (size_t)(port.writes_file ? 24 : 2) * MIB +
                        setup.cpu_count * ((size_t)MIB + (setup.buffer ? 0 : options->ring_size));
    setup.memory = port.memory = firmware_allocate(setup.memory_size);
    if (!port.memory)
        return message_add(why, "the firmware cannot spare %lu bytes", setup.memory_size);
    setup.space = firmware_unwind_space();
    setup.tsc_hz = find_tsc_hz(setup.hpet_address);
    return agent_init(&setup, why);
}

bool port_open(const struct command_line *line, enum port_form form, struct message *why)
{
    port.has_agent = port.running = open_agent(&line->setup, form, why);
    return port.running && cpu_attach(agent.cpus[0], (struct attachment){0}, why) &&
           (form == PORT_SELFTEST || images_watch(why)) && hook(why);
}

void port_report_failure(const struct message *why, EFI_STATUS status)
{
    firmware_printf("pmckit: %s\n", why->text);
    if (!port.running)
        return;

    const uint64_t flags = agent_lock();

    session_report_failure(why, status);
    agent_unlock(flags);
}

void port_close(enum exit_reason reason, uint64_t status)
{
    const EFI_EVENT events[] = {port.poll, port.file_poll, port.exit_event};

    port.writes_file &= port.has_agent;
    finish(reason, status);
    images_unwatch();
    processors_release();
    for (size_t i = 0; i < sizeof events / sizeof *events; i++) {
        if (events[i])
            firmware.boot->CloseEvent(events[i]);
    }
    if (port.memory)
        firmware.boot->FreePool(port.memory);
    __builtin_memset(&port, 0, sizeof port);
}
