/*
 * Tells from its console that the boot of a disk can go no further.
 *
 * OVMF's boot manager names each option that it starts, and each that fails. After the last it
 * starts the UEFI Shell, or says that nothing is left. The Shell counts down, runs startup.nsh if
 * there is one, and waits for a command. After a loader that returns with success, the boot manager
 * opens its menu instead. Nobody is at the guest's keyboard, so each of these lasts for ever.
 */
#ifndef HOST_TARGET_QEMU_DEAD_END_H
#define HOST_TARGET_QEMU_DEAD_END_H

#include "host/target/request.h"

enum dead_end_kind {
    DEAD_END_NONE,
    DEAD_END_NO_LOADER,       /* none was found, or each failed */
    DEAD_END_LOADER_RETURNED, /* with success */
    DEAD_END_PROMPT,          /* of the Shell after its script, or of GRUB */
};

/* Set `request`, and zero the rest. */
struct dead_end {
    const struct target_request *request;
    enum dead_end_kind kind;
    char failure[512]; /* the boot manager's words for the first loader that failed, or "" */
    char prompt[64];   /* the console's latest text, if that is a prompt; else "" */

    bool loader_is_running, shell_is_running, has_file_system, countdown_has_begun;
    bool has_run_script;
};

/* Takes each line of the console, and also the unfinished one whenever it has grown. */
void dead_end_add(struct dead_end *dead_end, const char *text, bool is_whole_line);

/* Says that the console has printed nothing for a while. */
void dead_end_note_silence(struct dead_end *dead_end);

/* Why nothing more will happen. The caller frees the result. */
char *dead_end_explain(const struct dead_end *dead_end);

#endif
