#include "agent/uefi/port.h"

#include "agent/core/agent.h"
#include "agent/core/upkeep.h"
#include "agent/link/file.h"
#include "agent/machine/machine.h"
#include "agent/uefi/endings.h"
#include "agent/uefi/grub.h"
#include "agent/uefi/images.h"
#include "agent/uefi/log_file.h"
#include "agent/uefi/processors.h"
#include "agent/uefi/tables.h"
#include "arch/x86_64/hw.h"

enum {
    MIB = 1 << 20,
    MOST_BESIDE_RING = 8 * MIB,
    POLL_100_NS = 100000,
    FILE_POLL_100_NS = 1000000,
    STALL_US = 10000,
};

static struct {
    struct machine machine;
    void *memory;
    bool running;
    struct log_file log;
    EFI_EVENT poll, file_poll;
} port;

static struct agent *const agent = &port.machine.agent;

static EFIAPI void poll(EFI_EVENT event, void *context)
{
    (void)event, (void)context;
    if (port.running)
        agent_poll(agent);
}

static EFIAPI void poll_file(EFI_EVENT event, void *context)
{
    (void)event, (void)context;
    if (port.running)
        agent_store(agent, false);
}

/* It allocates nothing, so it can run inside ExitBootServices. */
static void stop(enum exit_reason reason, uint64_t status)
{
    port.running = false;
    processors_unhook();
    endings_unhook(reason);
    agent_shut_down(agent, reason, status);
}

static void close_file(void)
{
    struct message why = {0};

    if (port.log.file && !log_file_close(&port.log, &why))
        firmware_printf("pmckit: %s\n", why.text);
}

static void finish(enum exit_reason reason, uint64_t status, bool may_use_firmware)
{
    if (!port.running)
        return;
    if (!may_use_firmware) {
        stop(reason, status);
        return;
    }

    /* At TPL_NOTIFY, the poll cannot come in between. */
    const EFI_TPL level = firmware.boot->RaiseTPL(TPL_HIGH_LEVEL);

    firmware.boot->RestoreTPL(level > TPL_NOTIFY ? level : TPL_NOTIFY);
    if (level <= TPL_NOTIFY)
        agent_poll_last(agent);
    stop(reason, status);
    firmware.boot->RestoreTPL(level);
    if (level <= TPL_CALLBACK) {
        port_write_file();
        close_file();
    }
}

static bool start_timer(EFI_EVENT *event, EFI_TPL level, EFI_EVENT_NOTIFY notify, uint64_t period)
{
    return !EFI_ERROR(firmware.boot->CreateEvent(EVT_TIMER | EVT_NOTIFY_SIGNAL, level, notify, NULL,
                                                 event)) &&
           !EFI_ERROR(firmware.boot->SetTimer(*event, TimerPeriodic, period));
}

static bool hook(struct message *why)
{
    if (!start_timer(&port.poll, TPL_NOTIFY, poll, POLL_100_NS) ||
        (port.log.file &&
         !start_timer(&port.file_poll, TPL_CALLBACK, poll_file, FILE_POLL_100_NS)) ||
        !endings_watch(finish, port.log.file))
        return message_add(why, "the firmware refused to create an event");
    processors_hook(agent);
    return true;
}

static uint64_t find_tsc_hz(void)
{
    const uint64_t hz = machine_measure_tsc(&port.machine), start = hw_rdtsc();

    if (hz || EFI_ERROR(firmware.boot->Stall(STALL_US)))
        return hz;
    return (hw_rdtsc() - start) * (1000000 / STALL_US);
}

static bool choose_link(const struct setup_options *options, enum port_form form,
                        struct agent_setup *setup, struct message *why)
{
    static const struct setup_options no_link = {.link = LINK_FILE};

    if (!machine_choose_link(&port.machine, form == PORT_SELFTEST ? &no_link : options, setup, why))
        return false;
    if (form == PORT_SELFTEST || setup->buffer || setup->link.transport.ops ||
        (form == PORT_RESIDENT && options->link != LINK_FILE))
        return true;
    setup->link.ops = &file_link_ops;
    return log_file_open(&port.log, options->file.length ? options->file : span_of("pmckit.pmclog"),
                         &setup->link.transport, why);
}

static bool open_agent(const struct setup_options *options, enum port_form form,
                       struct message *why)
{
    static const struct port_ops ops = {processors_take_nmis, machine_remove_gate, images_rescan};
    struct unwind_space *space = firmware_unwind_space();
    struct agent_setup setup = {
        .port = &ops,
        .space = space,
        .cpu_count = processors_count(),
        .wall_seconds = firmware_wall_seconds(),
        .writer_flags = form == PORT_RESIDENT ? WRITER_WHOLE_BOOT : 0,
    };

    space->is_root_call = grub_is_entry_call;
    port.machine.hpet_address = firmware_hpet_address();
    firmware_console_port(&port.machine.console);
    setup.tsc_hz = find_tsc_hz();
    if (!choose_link(options, form, &setup, why))
        return false;

    /*
     * A file is written seldom, so its records need room to wait in. The journal and the queues
     * grow with the memory, up to a limit, so a ring that was asked for needs more than its size.
     */
    const size_t ring = setup.buffer ? 0 : options->ring_size;
    const size_t each = MIB + ring + (ring < MOST_BESIDE_RING ? ring : MOST_BESIDE_RING);
    const size_t size = (size_t)(port.log.file ? 24 : 2) * MIB + setup.cpu_count * each;

    setup.memory = port.memory = firmware_allocate(size);
    setup.memory_size = size;
    if (machine_init(&port.machine, &setup, why))
        return true;
    if (!port.memory) {
        *why = (struct message){0};
        message_add(why, "the firmware cannot spare %lu bytes", size);
    }
    return false;
}

struct agent *port_open(const struct command_line *line, enum port_form form, struct message *why)
{
    port.running = open_agent(&line->setup, form, why);
    return port.running && agent_attach(agent->cpus[0], why) &&
                   (form == PORT_SELFTEST || images_watch(agent, why)) && hook(why)
               ? agent
               : NULL;
}

bool port_start(const struct session_options *options, struct message *why)
{
    return agent_can_start(agent, options, why) &&
           (!port.log.file || log_file_make_way(&port.log, why)) &&
           agent_start(agent, options, why);
}

bool port_has_reader(void)
{
    return agent->setup.buffer || agent->setup.link.transport.ops;
}

void port_write_file(void)
{
    if (port.log.file)
        agent_store(agent, true);
}

void port_report_failure(const struct message *why, EFI_STATUS status)
{
    firmware_printf("pmckit: %s\n", why->text);

    /* A log that holds only this message is not worth the loss of an earlier one. */
    if (port.running && !port.log.is_earlier_log)
        agent_fail(agent, why, status);
}

void port_close(enum exit_reason reason, uint64_t status)
{
    finish(reason, status, true);
    close_file();
    images_unwatch();
    processors_release();
    endings_release();
    if (port.poll)
        firmware.boot->CloseEvent(port.poll);
    if (port.file_poll)
        firmware.boot->CloseEvent(port.file_poll);
    if (port.memory)
        firmware.boot->FreePool(port.memory);
    __builtin_memset(&port, 0, sizeof port);
}
