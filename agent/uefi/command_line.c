#include "agent/uefi/command_line.h"

#include "agent/uefi/files.h"
#include "drivers/qemu/devices.h"

#include <efishell.h>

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

bool command_line_read(struct command_line *line, struct message *why)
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
