#include "host/target/qemu/command_line.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/extension.h"
#include "host/cli/command.h"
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

struct plan {
    struct qemu_command command;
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

static int open_input(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);

    if (descriptor < 0)
        diag_fail(EX_NOINPUT, "%s: cannot read: %m", path);
    return descriptor;
}

static int pass_kit_file(struct plan *plan, const char *name)
{
    char *path = kit_file(name, plan->request->link.error);

    if (!path)
        diag_fail(plan->request->link.error->status, "%s", plan->request->link.error->text);

    int number = pass(plan, open_input(path));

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

size_t qemu_buffer_bytes(const struct boot_options *boot)
{
    uint64_t kib = boot->buffer_kib ? boot->buffer_kib : DEFAULT_BUFFER_KIB;

    if (kib < 8 || kib > 1 << 19 || (kib & (kib - 1)))
        usage_error("--buffer takes a power of two from 8 to %d", 1 << 19);
    return kib * 1024;
}

static enum pmu_choice choose_pmu(const char *name)
{
    struct vpmu_config config;

    if (!name || strcasecmp(name, "auto") == 0)
        return kvm_obstacle() ? CHOSE_NONE : CHOSE_HOST;
    if (strcasecmp(name, "none") == 0)
        return CHOSE_NONE;
    if (strcasecmp(name, "host") == 0) {
        const char *obstacle = kvm_obstacle();

        if (obstacle)
            diag_fail(EX_UNAVAILABLE,
                      "--pmu host cannot work: %s. --pmu none and --pmu skylake need no KVM",
                      obstacle);
        return CHOSE_HOST;
    }

    const char *wrong = vpmu_config_parse(&config, name);
    struct output names = {0};

    if (!wrong && !(config.switches & VPMU_SWITCHES_MACHINE_ONLY))
        return CHOSE_EMULATED;
    for (size_t i = 0; wrong == name && i < vpmu_profile_count; i++)
        output_printf(&names, ", %s", vpmu_profiles[i].name);
    if (wrong == name)
        usage_error("there is no PMU '%s'; the choices are auto, host, none%s", name,
                    output_take(&names));
    usage_error("'%s' has a switch that is unknown, or cannot work under QEMU", name);
}

static void add_emulated_pmu(struct plan *plan, uint64_t memory_mib)
{
    char *path = kit_file("vpmu.bin", plan->request->link.error);

    if (!path)
        diag_fail(plan->request->link.error->status, "%s", plan->request->link.error->text);

    size_t size = 0;
    const void *shim = map_file(path, &size);
    int memory = memory_file(NULL, SHIM_MEMORY_BYTES);
    struct shim_settings settings = {.cpu_count = (uint32_t)plan->cpus};

    if (is_microvm(plan->boot) || plan->cpus > SHIM_MAX_CPUS || memory_mib > SHIM_MAX_GUEST_MIB ||
        strlen(plan->boot->pmu) >= sizeof(settings.pmu))
        usage_error("the emulated PMU needs a q35 or pc machine, with at most %d CPUs and %d MiB",
                    SHIM_MAX_CPUS, SHIM_MAX_GUEST_MIB);
    memcpy(settings.pmu, plan->boot->pmu, strlen(plan->boot->pmu));
    if (!shim || write(memory, shim, size) < 0 ||
        pwrite(memory, &settings, sizeof(settings), SHIM_SETTINGS_OFFSET) < 0)
        diag_fail(EX_OSFILE, "%s: cannot load: %m", path);
    unmap_file(shim, size);
    free(path);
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
        usage_error("--machine takes q35 or pc, or for an ELF kernel microvm");
    if (plan->cpus > (plan->pmu == CHOSE_HOST ? MAX_CPUS - 1 : MOST_TIMED_CPUS))
        usage_error("--cpus takes at most %d, or with --pmu host %d", MOST_TIMED_CPUS,
                    MAX_CPUS - 1);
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

static void add_disk(struct plan *plan)
{
    const char *disk = plan->boot->disk;
    int descriptor = open_input(disk);
    struct output drive = {0};
    struct stat status;
    char magic[4] = "";

    if (fstat(descriptor, &status) == 0 && S_ISDIR(status.st_mode)) {
        /* QEMU makes up a FAT disk of a folder. The slash keeps a colon out of its options. */
        output_printf(&drive, "format=raw,file=fat:/dev/fd/%d/", pass(plan, descriptor));
    } else {
        bool is_qcow = pread(descriptor, magic, sizeof(magic), 0) == sizeof(magic) &&
                       memcmp(magic, "QFI\xfb", 4) == 0;

        output_printf(&drive, "format=%s,file=/dev/fd/%d", is_qcow ? "qcow2" : "raw",
                      pass(plan, descriptor));
    }

    char *text = output_take(&drive);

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
    add(plan, "-chardev", "socket,id=monitor,fd=%d", pass(plan, dup(channels->monitor)));
    add(plan, "-mon", "chardev=monitor,mode=control");
    if (channels->link_pipes) {
        add_escaped(&pipes, channels->link_pipes);
        add(plan, "-chardev", "pipe,id=link,path=%.*s", (int)pipes.used, pipes.buffer);
        add(plan, "-device", "isa-serial,chardev=link,index=2");
        if (*rom)
            add(plan, "-device", "pci-testdev%s", rom);
    } else {
        add(plan, "-object", "memory-backend-file,id=buffer,size=%zu,share=on,mem-path=/dev/fd/%d",
            qemu_buffer_bytes(plan->boot), pass(plan, dup(channels->buffer)));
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
    char *asked =
        measurement_options(request, cpus, types, plan->pmu == CHOSE_NONE ? TIMER_FREQUENCY : 0);
    struct output options = {0}, words = {0};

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
        add(plan, "-kernel", "/dev/fd/%d", pass(plan, open_kernel(request->name)));
        add(plan, "-append", "%.*s", (int)words.used - (words.used > 0),
            words.used ? words.buffer + 1 : "");
        add(plan, "-device", "isa-debug-exit,iobase=0xf4,iosize=4");
    } else {
        add(plan, "-bios", "/dev/fd/%d", pass(plan, open_firmware(plan->boot->firmware)));
    }
    if (plan->kind == PROGRAM_UEFI) {
        add(plan, "-kernel", "/dev/fd/%d", pass_kit_file(plan, "pmckit.efi"));
        add(plan, "-fw_cfg", "name=opt/pmckit/target,file=/dev/fd/%d",
            pass(plan, open_uefi_program(request->name)));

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
        usage_error("the events, options and arguments take more than %d bytes",
                    MOST_AGENT_OPTIONS);
    add(plan, "-fw_cfg", "name=opt/pmckit/options,file=/dev/fd/%d",
        pass(plan, memory_file(options.buffer, options.used)));
    output_close(&options);
    output_close(&words);
    free(asked);
}

static char *find_qemu(void)
{
    const char *chosen = getenv("PMCKIT_QEMU");
    char *path = chosen && *chosen ? xstrdup(chosen) : find_program("qemu-system-x86_64");

    if (!path)
        diag_fail(EX_UNAVAILABLE,
                  "cannot find qemu-system-x86_64. Install it (Debian and Arch: qemu-system-x86; "
                  "Fedora: qemu-system-x86-core), or set PMCKIT_QEMU");
    return path;
}

struct qemu_command qemu_command_build(const struct target_request *request,
                                       const struct qemu_channels *channels)
{
    const struct boot_options *boot = &request->boot;
    struct plan plan = {
        .request = request,
        .boot = boot,
        .kind = request->name ? program_kind(request->name) : PROGRAM_NONE,
        .pmu = choose_pmu(boot->pmu),
        .machine = boot->machine ? boot->machine : "q35",
        .cpus = boot->cpus ? boot->cpus : 1,
    };

    array_push(&plan.command.words, find_qemu());
    pass(&plan, -1);
    pass(&plan, dup(channels->errors));
    pass(&plan, dup(channels->errors));
    add_word(&plan, "-nodefaults");
    add_word(&plan, "-no-reboot");
    add(&plan, "-display", "none");
    add_machine(&plan);
    add_link(&plan, channels);
    if (boot->disk)
        add_disk(&plan);
    add_target(&plan);
    for (size_t i = 0; i < boot->qemu_arguments.count; i++) {
        char **words = buildargv(boot->qemu_arguments.words[i]);

        for (char **word = words; *word; word++)
            add_word(&plan, *word);
        freeargv(words);
    }
    array_push(&plan.command.words, NULL);
    return plan.command;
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
