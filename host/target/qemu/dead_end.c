#include "host/target/qemu/dead_end.h"

#include <fnmatch.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>

#include "host/util/memory.h"
#include "host/util/paths.h"

enum {
    COUNTDOWN_SECONDS = 5,
    SIGNATURE_OFFSET = 510,
    LARGEST_SEARCHED_IMAGE = 1 << 30,
};

static bool folder_has_script(const char *folder)
{
    static const char *const depths[] = {"", "*/*/"}; /* the Shell also looks in \EFI\BOOT */
    bool has = strpbrk(folder, "*?[") != NULL;        /* such a name cannot be searched this way */

    for (size_t i = 0; !has && i < ARRAY_SIZE(depths); i++) {
        char *pattern =
            xasprintf("%s/%s[sS][tT][aA][rR][tT][uU][pP].[nN][sS][hH]", folder, depths[i]);
        glob_t found = {0};

        has = glob(pattern, GLOB_NOESCAPE, NULL, &found) != GLOB_NOMATCH;
        globfree(&found);
        free(pattern);
    }
    return has;
}

/* A raw image starts with a boot sector, and holds the script's short FAT name as it is. */
static bool image_may_have_script(const char *path)
{
    size_t size = 0;
    const char *bytes = map_file(path, &size);
    bool is_searchable = bytes && size > SIGNATURE_OFFSET + 2 && size <= LARGEST_SEARCHED_IMAGE &&
                         memcmp(bytes + SIGNATURE_OFFSET, "\x55\xAA", 2) == 0;
    bool may = !is_searchable || memmem(bytes, size, "STARTU", strlen("STARTU"));

    unmap_file(bytes, size);
    return may;
}

static bool script_may_run(const struct dead_end *dead_end)
{
    const struct boot_options *boot = &dead_end->request->boot;
    struct stat status;

    if (!dead_end->has_file_system)
        return false;
    if (boot->qemu_arguments.count) /* they may add a disk */
        return true;
    return stat(boot->disk, &status) == 0 && S_ISDIR(status.st_mode)
               ? folder_has_script(boot->disk)
               : image_may_have_script(boot->disk);
}

static bool shell_will_print(const char *text)
{
    char line[128];

    for (int seconds = 1; text && seconds <= COUNTDOWN_SECONDS; seconds++) {
        snprintf(
            line, sizeof(line),
            "Press ESC in %d seconds to skip startup.nsh or any other key to continue. Shell> ",
            seconds);
        if (strstr(line, text))
            return true;
    }
    return false;
}

/* The countdown takes minutes under the emulator, so it is sat out only if that can help. */
static void follow_shell(struct dead_end *dead_end, const char *text)
{
    dead_end->has_file_system |= strstr(text, "FS0:") != NULL;
    if (dead_end->countdown_has_begun) {
        dead_end->has_run_script |= fnmatch("*> ?*", text, 0) == 0;
    } else if (strstr(text, "Press ESC in ")) {
        dead_end->countdown_has_begun = true;
        if (!script_may_run(dead_end) && !shell_will_print(dead_end->request->boot.until))
            dead_end->kind = DEAD_END_NO_LOADER;
    }
}

static void follow_boot_manager(struct dead_end *dead_end, const char *message)
{
    bool starts = fnmatch("starting *", message, 0) == 0;

    if (fnmatch("failed to *", message, 0) == 0) {
        if (!*dead_end->failure)
            snprintf(dead_end->failure, sizeof(dead_end->failure), "%s", message);
        dead_end->loader_is_running = false;
    } else if (starts && !strstr(message, "Fv(")) {
        dead_end->loader_is_running = true;
    } else if (starts && strstr(message, "Shell")) {
        dead_end->shell_is_running = true;
    } else if (starts || strstr(message, "No bootable option")) {
        dead_end->kind =
            dead_end->loader_is_running ? DEAD_END_LOADER_RETURNED : DEAD_END_NO_LOADER;
    }
}

static bool is_prompt(const char *text)
{
    static const char *const prompts[] = {"Shell> ", "FS[0-9]*:\\*> ", "grub> ", "grub rescue> "};

    for (size_t i = 0; i < ARRAY_SIZE(prompts); i++) {
        if (fnmatch(prompts[i], text, FNM_NOESCAPE) == 0)
            return true;
    }
    return false;
}

void dead_end_add(struct dead_end *dead_end, const char *text, bool is_whole_line)
{
    const char *message = strstr(text, "BdsDxe: ");

    if (dead_end->kind || dead_end->request->name || !*text)
        return;
    snprintf(dead_end->prompt, sizeof(dead_end->prompt), "%s", is_prompt(text) ? text : "");
    if (message && is_whole_line)
        follow_boot_manager(dead_end, message + strlen("BdsDxe: "));
    else if (dead_end->shell_is_running)
        follow_shell(dead_end, text);
}

/* With --duration, the wait at a prompt has an end, and may be what is to be measured. */
void dead_end_note_silence(struct dead_end *dead_end)
{
    if (dead_end->kind || !*dead_end->prompt)
        return;
    if (dead_end->shell_is_running && !dead_end->has_run_script &&
        strcmp(dead_end->prompt, "Shell> ") == 0)
        dead_end->kind = DEAD_END_NO_LOADER;
    else if (dead_end->request->duration == 0)
        dead_end->kind = DEAD_END_PROMPT;
}

char *dead_end_explain(const struct dead_end *dead_end)
{
    if (dead_end->kind == DEAD_END_PROMPT)
        return xasprintf("the guest waits for a command at '%s', and nobody can type one; end its "
                         "script by powering off, or the run with --until",
                         dead_end->prompt);
    if (dead_end->shell_is_running && !dead_end->has_file_system)
        return xstrdup("the firmware finds no FAT file system on it");
    if (!*dead_end->failure || fnmatch("failed to load *: Not Found", dead_end->failure, 0) == 0)
        return xstrdup("the firmware finds no \\EFI\\BOOT\\BOOTX64.EFI on it");
    return xasprintf("the firmware %s", dead_end->failure);
}
