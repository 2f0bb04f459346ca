#include "host/target/qemu/command_line.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/extension.h"
#include "host/target/measurement.h"
#include "host/target/qemu/kvm.h"
#include "host/target/qemu/program.h"
#include "host/util/output.h"
#include "host/util/paths.h"
#include "vpmu/model/profiles.h"
#include "vpmu/shim/layout.h"

enum {
    DEFAULT_MEMORY_MIB = 512,
    DEFAULT_BUFFER_KIB = 64 * 1024,
    MOST_TIMED_CPUS = 24,    /* the HPET's comparators */
    TIMER_FREQUENCY = 20000, /* with one instruction a nanosecond, programs are over quickly */
    MOST_AGENT_OPTIONS = 2000,
};

enum pmu_choice {
    CHOSE_NONE,
    CHOSE_HOST,
    CHOSE_EMULATED,
};

/* A step that fails sets the error and carries on, so that only the end need check. */
struct plan {
    struct qemu_command command;
    struct error *error;
    const struct target_request *request;
    const struct boot_options *boot;
    enum program_kind kind; /* PROGRAM_NONE boots the disk */
    enum pmu_choice pmu;
    const char *machine;
    uint64_t cpus;
};

static void add_word(struct plan *plan, const char *word)
{
    array_push(&plan->command.words, xstrdup(word));
}

PRINTF_LIKE(3) static void add(struct plan *plan, const char *option, const char *format, ...)
{
    va_list arguments;

    add_word(plan, option);
    va_start(arguments, format);
    array_push(&plan->command.words, xvasprintf(format, arguments));
    va_end(arguments);
}

/* Files reach QEMU as /dev/fd/N, so no name can be mistaken for an option. Returns N. */
static int pass(struct plan *plan, int descriptor)
{
    array_push(&plan->command.descriptors, descriptor);
    return (int)plan->command.descriptors.count - 1;
}

static int open_input(struct plan *plan, const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);

    if (descriptor < 0)
        error_set(plan->error, EX_NOINPUT, "%s: cannot read: %m", path);
    return descriptor;
}

static int pass_kit_file(struct plan *plan, const char *name)
{
    char *path = kit_file(name, plan->error);
    int number = pass(plan, path ? open_input(plan, path) : -1);

    free(path);
    return number;
}

static bool is_microvm(const struct boot_options *boot)
{
    return boot->machine && strcasecmp(boot->machine, "microvm") == 0;
}

bool qemu_uses_serial(const struct boot_options *boot)
{
    return boot->link == BOOT_LINK_SERIAL || is_microvm(boot); /* which has no PCI */
}

size_t qemu_buffer_bytes(const struct boot_options *boot, struct error *error)
{
    uint64_t kib = boot->buffer_kib ? boot->buffer_kib : DEFAULT_BUFFER_KIB;

    if (kib >= 8 && kib <= 1 << 19 && !(kib & (kib - 1)))
        return kib * 1024;
    error_set(error, EX_USAGE, "--buffer takes a power of two from 8 to %d", 1 << 19);
    return 0;
}

static void refuse_pmu(const char *name, struct error *error)
{
    struct output names = {0};

    for (size_t i = 0; i < vpmu_profile_count; i++)
        output_printf(&names, ", %s", vpmu_profiles[i].name);
    error_set(error, EX_USAGE, "there is no PMU '%s'; the choices are auto, host, none%.*s", name,
              (int)names.used, names.buffer);
    output_close(&names);
}

static enum pmu_choice choose_pmu(const char *name, struct error *error)
{
    struct vpmu_config config;

    if (!name || strcasecmp(name, "auto") == 0)
        return kvm_obstacle() ? CHOSE_NONE : CHOSE_HOST;
    if (strcasecmp(name, "none") == 0)
        return CHOSE_NONE;
    if (strcasecmp(name, "host") == 0) {
        const char *obstacle = kvm_obstacle();

        if (obstacle)
            error_set(error, EX_UNAVAILABLE,
                      "--pmu host cannot work: %s. --pmu none and --pmu skylake need no KVM",
                      obstacle);
        return CHOSE_HOST;
    }

    const char *wrong = vpmu_config_parse(&config, name);

    if (!wrong && !(config.switches & VPMU_SWITCHES_MACHINE_ONLY))
        return CHOSE_EMULATED;
    if (wrong == name)
        refuse_pmu(name, error);
    else
        error_set(error, EX_USAGE, "'%s' has a switch that is unknown, or cannot work under QEMU",
                  name);
    return CHOSE_NONE;
}

static void load_shim(int memory, const struct shim_settings *settings, struct error *error)
{
    char *path = kit_file("vpmu.bin", error);
    size_t size = 0;

    if (!path)
        return;

    const void *shim = map_file(path, &size);

    if (!shim || write(memory, shim, size) < 0 ||
        pwrite(memory, settings, sizeof(*settings), SHIM_SETTINGS_OFFSET) < 0)
        error_set(error, EX_OSFILE, "%s: cannot load: %m", path);
    unmap_file(shim, size);
    free(path);
}

static void add_emulated_pmu(struct plan *plan, uint64_t memory_mib)
{
    struct shim_settings settings = {.cpu_count = (uint32_t)plan->cpus};

    if (is_microvm(plan->boot) || plan->cpus > SHIM_MAX_CPUS || memory_mib > SHIM_MAX_GUEST_MIB ||
        strlen(plan->boot->pmu) >= sizeof(settings.pmu)) {
        error_set(plan->error, EX_USAGE,
                  "the emulated PMU needs a q35 or pc machine, with at most %d CPUs and %d MiB",
                  SHIM_MAX_CPUS, SHIM_MAX_GUEST_MIB);
        return;
    }

    int memory = memory_file(NULL, SHIM_MEMORY_BYTES, plan->error);

    memcpy(settings.pmu, plan->boot->pmu, strlen(plan->boot->pmu));
    load_shim(memory, &settings, plan->error);
    add(plan, "-object", "memory-backend-file,id=shim,size=%d,share=on,mem-path=/dev/fd/%d",
        SHIM_MEMORY_BYTES, pass(plan, memory));
    add(plan, "-device", "pc-dimm,memdev=shim,addr=%#llx", (unsigned long long)SHIM_ADDRESS);

    /* Option ROMs run in the order of their devices, so this one comes before the agent's. */
    add(plan, "-device", "pci-testdev,romfile=/dev/fd/%d",
        pass_kit_file(plan, plan->kind == PROGRAM_KERNEL ? "vpmu-bios.rom" : "vpmu-uefi.rom"));
}

static void add_machine(struct plan *plan)
{
    const struct boot_options *boot = plan->boot;
    uint64_t memory = boot->memory_mib ? boot->memory_mib : DEFAULT_MEMORY_MIB;
    bool is_q35 = strcasecmp(plan->machine, "q35") == 0;

    if (!is_q35 && strcasecmp(plan->machine, "pc") != 0 &&
        (!is_microvm(boot) || plan->kind != PROGRAM_KERNEL))
        error_set(plan->error, EX_USAGE, "--machine takes q35 or pc, or for an ELF kernel microvm");
    if (plan->cpus > (plan->pmu == CHOSE_HOST ? MAX_CPUS - 1 : MOST_TIMED_CPUS))
        error_set(plan->error, EX_USAGE, "--cpus takes at most %d, or with --pmu host %d",
                  MOST_TIMED_CPUS, MAX_CPUS - 1);
    add(plan, "-machine", "%s",
        is_microvm(boot) ? "microvm,rtc=on,isa-serial=on"
        : is_q35         ? "q35,i8042=off,sata=off,smbus=off,usb=off,smm=off"
                         : "pc,smm=off");
    add(plan, "-smp", "%" PRIu64, plan->cpus);
    add(plan, "-m", "%" PRIu64 "M%s", memory,
        plan->pmu == CHOSE_EMULATED ? ",slots=1,maxmem=3G" : "");
    add(plan, "-accel", plan->pmu == CHOSE_HOST ? "kvm" : "tcg");
    add(plan, "-cpu",
        plan->pmu == CHOSE_HOST ? "host,pmu=on"
                                : "qemu64,+svm,+npt,+ssse3,+sse4.1,+sse4.2,+popcnt");
    if (plan->pmu != CHOSE_HOST) {
        add(plan, "-icount", "shift=%d,sleep=off",
            plan->pmu == CHOSE_EMULATED ? SHIM_ICOUNT_SHIFT : 0);
        add(plan, "-rtc", "clock=vm,base=2020-01-01T00:00:00");
    }
    if (!is_microvm(boot)) {
        add(plan, "-global", "hpet.msi=on");
        add(plan, "-global", "hpet.timers=%" PRIu64,
            MIN(plan->cpus + 3, (uint64_t)MOST_TIMED_CPUS));
    }
    if (plan->pmu == CHOSE_EMULATED)
        add_emulated_pmu(plan, memory);
}

static void add_escaped(struct output *text, const char *value)
{
    for (; *value; value++)
        output_repeat(text, *value, *value == ',' ? 2 : 1);
}

/*
 * An image goes by its name, so that QEMU can tell its format and find the files that it names,
 * such as a backing file. Only an absolute name is sure not to be taken for a protocol.
 */
static void add_image_name(struct plan *plan, struct output *drive, const char *disk)
{
    /* A name such as /dev/fd/3 would mean another file to QEMU. */
    bool is_ours = strncmp(disk, "/dev/", 5) == 0 || strncmp(disk, "/proc/", 6) == 0;
    char *folder = path_folder(disk), *real = realpath(is_ours ? disk : folder, NULL);

    if (real) {
        output_text(drive, "file=");
        add_escaped(drive, real);
        if (!is_ours) {
            output_char(drive, '/');
            add_escaped(drive, lbasename(disk));
        }
    } else {
        error_set(plan->error, EX_NOINPUT, "%s: cannot read: %m", disk);
    }
    free(real);
    free(folder);
}

static void add_disk(struct plan *plan)
{
    const char *disk = plan->boot->disk;
    int descriptor = open_input(plan, disk), number = pass(plan, descriptor);
    struct output drive = {0};
    struct stat status;

    /* QEMU makes up a FAT disk of a folder. The slash keeps a colon out of its options. */
    if (descriptor >= 0 && fstat(descriptor, &status) == 0 && S_ISDIR(status.st_mode))
        output_printf(&drive, "format=raw,file=fat:/dev/fd/%d/", number);
    else
        add_image_name(plan, &drive, disk);

    char *text = output_take(&drive);

    /* With a snapshot, QEMU opens the disk only for reading, and keeps the writes elsewhere. */
    add(plan, "-drive", "%s,if=none,id=disk,snapshot=on", text);
    add(plan, "-device", "virtio-blk-%s,drive=disk%s", is_microvm(plan->boot) ? "device" : "pci",
        plan->kind ? "" : ",bootindex=0");
    add(plan, "-fw_cfg", "name=opt/pmckit/disk,string=1");
    free(text);
}

static void add_link(struct plan *plan, const struct qemu_channels *channels)
{
    char *rom = plan->kind
                    ? xstrdup("")
                    : xasprintf(",romfile=/dev/fd/%d", pass_kit_file(plan, "pmckit-driver.rom"));
    struct output pipes = {0};

    add(plan, "-chardev", "file,id=console,append=on,path=/dev/fd/%d",
        pass(plan, dup(channels->console)));
    add(plan, "-serial", "chardev:console");
    if (channels->link_pipes) {
        add_escaped(&pipes, channels->link_pipes);
        add(plan, "-chardev", "pipe,id=link,path=%.*s", (int)pipes.used, pipes.buffer);
        add(plan, "-device", "isa-serial,chardev=link,index=2");
        if (*rom)
            add(plan, "-device", "pci-testdev%s", rom);
    } else {
        add(plan, "-object", "memory-backend-file,id=buffer,size=%zu,share=on,mem-path=/dev/fd/%d",
            qemu_buffer_bytes(plan->boot, plan->error), pass(plan, dup(channels->buffer)));
        add(plan, "-device", "ivshmem-plain,memdev=buffer%s", rom);
    }
    output_close(&pipes);
    free(rom);
}

static void add_quoted(struct output *text, const char *word)
{
    output_printf(text, !*word || strpbrk(word, " \t") ? " \"%s\"" : " %s", word);
}

static void add_target(struct plan *plan)
{
    static const char *const pmu_names[] = {"none", "host"};
    const struct target_request *request = plan->request;
    struct cpu_description cpus[EVENT_CORE_TYPES];
    size_t types = events_describe_pmu(
        plan->pmu == CHOSE_EMULATED ? plan->boot->pmu : pmu_names[plan->pmu], cpus);
    char *asked = measurement_options(request, cpus, types,
                                      plan->pmu == CHOSE_NONE ? TIMER_FREQUENCY : 0, plan->error);
    struct output options = {0}, words = {0};

    if (!asked)
        return;
    if (!qemu_uses_serial(plan->boot))
        output_text(&options, "--link shm ");
    else if (request->link.baud)
        output_printf(&options, "--serial com3,paced,clock=%" PRIu64 " --baud %" PRIu64 " ",
                      request->link.baud * 16, request->link.baud);
    else
        output_text(&options, "--serial com3 ");
    output_text(&options, asked);
    for (size_t i = 0; i < request->words.count; i++)
        add_quoted(&words, request->words.words[i]);
    if (plan->kind == PROGRAM_KERNEL) {
        add(plan, "-kernel", "/dev/fd/%d", pass(plan, open_kernel(request->name, plan->error)));
        add(plan, "-append", "%.*s", (int)words.used - (words.used > 0),
            words.used ? words.buffer + 1 : "");
        add(plan, "-device", "isa-debug-exit,iobase=0xf4,iosize=4");
    } else {
        add(plan, "-bios", "/dev/fd/%d",
            pass(plan, open_firmware(plan->boot->firmware, request->link.files, plan->error)));
    }
    if (plan->kind == PROGRAM_UEFI) {
        add(plan, "-kernel", "/dev/fd/%d", pass_kit_file(plan, "pmckit.efi"));
        add(plan, "-fw_cfg", "name=opt/pmckit/target,file=/dev/fd/%d",
            pass(plan, open_uefi_program(request->name, plan->error)));

        char *name = xstrdup(lbasename(request->name));

        /* Under its own name, whatever that holds, as one word that is no option. */
        for (char *letter = name; *letter; letter++)
            *letter = (char)(*letter == '"' || *letter == '\\' || (letter == name && *letter == '-')
                                 ? '_'
                                 : *letter);
        output_printf(&options, "\"%s\"", name);
        output_bytes(&options, words.buffer, words.used);
        free(name);
    }
    if (options.used > MOST_AGENT_OPTIONS)
        error_set(plan->error, EX_USAGE,
                  "the events, options and arguments take more than %d bytes", MOST_AGENT_OPTIONS);
    add(plan, "-fw_cfg", "name=opt/pmckit/options,file=/dev/fd/%d",
        pass(plan, memory_file(options.buffer, options.used, plan->error)));
    output_close(&options);
    output_close(&words);
    free(asked);
}

static char *find_qemu(struct error *error)
{
    const char *chosen = getenv("PMCKIT_QEMU");
    char *path = chosen && *chosen ? xstrdup(chosen) : find_program("qemu-system-x86_64");

    if (!path)
        error_set(error, EX_UNAVAILABLE,
                  "cannot find qemu-system-x86_64. Install it (Debian and Arch: qemu-system-x86; "
                  "Fedora: qemu-system-x86-core), or set PMCKIT_QEMU");
    return path;
}

/* Returns whether they set up QEMU's log. */
static bool add_users_arguments(struct plan *plan)
{
    bool use_log = false;

    for (size_t i = 0; i < plan->boot->qemu_arguments.count; i++) {
        char **words = buildargv(plan->boot->qemu_arguments.words[i]);

        for (char **word = words; *word; word++) {
            add_word(plan, *word);
            use_log |= strcasecmp(*word, "-d") == 0 || strcmp(*word, "-trace") == 0;
        }
        freeargv(words);
    }
    return use_log;
}

/* See process.h for what these tell us. */
static void add_monitor(struct plan *plan, const struct qemu_channels *channels)
{
    add_word(plan, "-no-reboot");
    add_word(plan, "-no-shutdown");
    add(plan, "-chardev", "socket,id=monitor,fd=%d", pass(plan, dup(channels->monitor)));
    add(plan, "-mon", "chardev=monitor,mode=control");
}

bool qemu_command_build(struct qemu_command *command, const struct target_request *request,
                        const struct qemu_channels *channels, struct error *error)
{
    const struct boot_options *boot = &request->boot;
    struct plan plan = {
        .error = error,
        .request = request,
        .boot = boot,
        .kind = request->name ? program_kind(request->name) : PROGRAM_NONE,
        .pmu = choose_pmu(boot->pmu, error),
        .machine = boot->machine ? boot->machine : "q35",
        .cpus = boot->cpus ? boot->cpus : 1,
    };

    array_push(&plan.command.words, find_qemu(error));
    pass(&plan, -1);
    pass(&plan, dup(channels->errors));
    pass(&plan, dup(channels->errors));
    add_word(&plan, "-nodefaults");
    add(&plan, "-display", "none");
    add_monitor(&plan, channels);
    add_machine(&plan);
    add_link(&plan, channels);
    if (boot->disk)
        add_disk(&plan);
    add_target(&plan);
    if (!add_users_arguments(&plan)) {
        add(&plan, "-d", "cpu_reset");
        add(&plan, "-D", "/dev/fd/%d", pass(&plan, dup(channels->trace)));
    }
    array_push(&plan.command.words, NULL);
    *command = plan.command;
    return !error->status;
}

void qemu_command_free(struct qemu_command *command)
{
    array_each (word, &command->words)
        free(*word);
    array_each (descriptor, &command->descriptors) {
        if (*descriptor >= 0)
            close(*descriptor);
    }
    array_free(&command->words);
    array_free(&command->descriptors);
}
