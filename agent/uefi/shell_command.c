#include "agent/uefi/shell_command.h"

#include "agent/core/agent.h"
#include "agent/uefi/port.h"

#include <efishell.h>

#define USAGE "usage: pmckit list | pmckit start NAME[:u|:k]... | pmckit stop\n"

static struct agent *agent;

static bool ask(const struct message *request, struct control_reply *reply)
{
    agent_ask(agent, span_of(request->text), reply);
    if (!reply->ok)
        firmware_printf("pmckit: %s\n", reply->text);
    return reply->ok;
}

static bool ask_status(uint32_t cpu, struct control_reply *reply)
{
    struct message request = {0};

    message_add(&request, "status %u", cpu);
    return ask(&request, reply);
}

static bool list(void)
{
    struct control_reply reply;

    if (!ask_status(0, &reply))
        return false;
    for (enum event_kind kind = 0; kind < EVENT_TIME; kind++) {
        if (reply.cpu.health >= PMU_INTERRUPT_TAKEN && event_available(kind, &reply.cpu))
            firmware_printf("%s\n", event_kind_names(kind));
    }
    if (reply.has_timer && !(reply.cpu.flags & CPU_PMU_IS_EMULATED))
        firmware_print("time\n");
    return true;
}

static bool stop(void)
{
    struct message request = {0};
    struct control_reply reply;

    message_add(&request, "stop");
    if (!ask(&request, &reply))
        return false;
    port_write_file();
    for (uint32_t cpu = 0; cpu < reply.cpu_count && ask_status(cpu, &reply); cpu++) {
        struct span names = span_of(reply.text);

        for (uint32_t i = 0; i < reply.event_count; i++) {
            const struct span name = span_split(&names, '\n');

            firmware_printf("CPU %u  %.*s  %lu\n", cpu, SPAN_ARGS(name), reply.counts[i]);
        }
    }
    return true;
}

/* A bare name is counted. The agent's own options, such as -e, pass through. */
static bool start(const EFI_SHELL_PARAMETERS_PROTOCOL *parameters)
{
    struct message request = {0};
    struct control_reply reply;
    char word[EVENT_SPELLING_SIZE];
    bool is_value = false;

    message_add(&request, "start");
    for (UINTN i = 2; i < parameters->Argc; i++) {
        narrow(word, sizeof word, parameters->Argv[i], sizeof word);
        message_add(&request, " %s%s", is_value || *word == '-' ? "" : "-s ", word);
        is_value = *word == '-';
    }
    return ask(&request, &reply);
}

static EFIAPI SHELL_STATUS handle(EFI_SHELL_DYNAMIC_COMMAND_PROTOCOL *self,
                                  EFI_SYSTEM_TABLE *system,
                                  EFI_SHELL_PARAMETERS_PROTOCOL *parameters,
                                  EFI_SHELL_PROTOCOL *shell)
{
    char verb[16] = "";

    (void)self, (void)system, (void)shell;
    if (parameters->Argc > 1)
        narrow(verb, sizeof verb, parameters->Argv[1], sizeof verb);
    if (span_is(span_of(verb), "start"))
        return start(parameters) ? SHELL_SUCCESS : SHELL_UNSUPPORTED;
    if (span_is(span_of(verb), "stop"))
        return stop() ? SHELL_SUCCESS : SHELL_UNSUPPORTED;
    if (span_is(span_of(verb), "list"))
        return list() ? SHELL_SUCCESS : SHELL_UNSUPPORTED;
    firmware_print(USAGE);
    return SHELL_INVALID_PARAMETER;
}

static EFIAPI CHAR16 *help(EFI_SHELL_DYNAMIC_COMMAND_PROTOCOL *self, const CHAR8 *language)
{
    static const CHAR16 page[] =
        L".TH pmckit 0 \"Counts and samples events.\"\r\n.SH NAME\r\n" USAGE;
    CHAR16 *copy = firmware_allocate(sizeof page);

    (void)self, (void)language;
    return copy ? __builtin_memcpy(copy, page, sizeof page) : NULL;
}

static EFI_SHELL_DYNAMIC_COMMAND_PROTOCOL command = {L"pmckit", handle, help};

void shell_command_install(struct agent *resident)
{
    agent = resident;
    firmware.boot->InstallProtocolInterface(&firmware.image,
                                            GUID(EFI_SHELL_DYNAMIC_COMMAND_PROTOCOL_GUID),
                                            EFI_NATIVE_INTERFACE, &command);
}

void shell_command_remove(void)
{
    firmware.boot->UninstallProtocolInterface(
        firmware.image, GUID(EFI_SHELL_DYNAMIC_COMMAND_PROTOCOL_GUID), &command);
}
