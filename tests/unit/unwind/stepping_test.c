/*
 * Single-steps compiled code, and unwinds at every instruction. The truth is a shadow stack, kept
 * by watching each call and return.
 */
#include <elf.h>
#include <glob.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "arch/x86_64/unwind/unwind.h"
#include "format/pe.h"
#include "host/util/paths.h"
#include "tests/support/unit.h"

enum {
    TRAP_FLAG = 0x100,
    DEEPEST = 64,
    PAGE = 4096,
    LITTLE_WORK = 2000,
};

typedef __attribute__((ms_abi)) uint64_t subject(uint64_t seed);

static struct {
    struct unwinder unwinder;
    struct address_range code;
    struct stack_range stack;
    uint64_t cache[8192] __attribute__((aligned(16)));
    uint64_t slots[DEEPEST], last_pc;
    size_t depth;
    uint64_t steps, wrong, cut, saved;
} run;

static bool was_call(const uint8_t *code)
{
    code += (*code & 0xF0) == 0x40;
    return code[0] == 0xE8 || (code[0] == 0xFF && (code[1] >> 3 & 7) == 2);
}

/* As the agent does it: a walk that runs out goes on over a copy, a little at a time. */
static struct unwind_result unwind_in_parts(const uint64_t *registers, uint64_t pc,
                                            uint64_t frames[DEEPEST])
{
    static uint64_t memory[(sizeof(struct saved_walk) + UNWIND_LARGEST_COPY) / 8];
    static uint64_t original[UNWIND_LARGEST_COPY / 8];
    struct saved_walk *saved = (struct saved_walk *)memory;
    struct unwind_result result = unwind(&run.unwinder, registers, pc, frames, frames + DEEPEST);

    if (!(result.flags & UNWIND_RAN_OUT))
        return result;

    const size_t size = unwind_saved_size(&run.unwinder);

    if (!size) {
        run.unwinder.work_limit = INT32_MAX;
        result = unwind(&run.unwinder, registers, pc, frames, frames + DEEPEST);
        run.unwinder.work_limit = LITTLE_WORK;
        return result;
    }
    unwind_save(&run.unwinder, saved);
    run.saved++;

    /* The live stack has moved on by then. */
    void *live = (void *)saved->stack.start;

    memcpy(original, live, size - sizeof *saved);
    memcpy(live, run.cache, size - sizeof *saved);
    while (result.flags & UNWIND_RAN_OUT)
        result = unwind_resume(&run.unwinder, saved, result.end, frames + DEEPEST);
    memcpy(live, original, size - sizeof *saved);
    return result;
}

static void on_step(int signal, siginfo_t *about, void *context)
{
    static const int order[REGISTER_COUNT] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                              REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                              REG_R12, REG_R13, REG_R14, REG_R15};
    const greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;
    uint64_t registers[REGISTER_COUNT], frames[DEEPEST], pc = (uint64_t)saved[REG_RIP];

    (void)signal, (void)about;
    if (pc < run.code.start || pc >= run.code.end)
        return;
    for (int i = 0; i < REGISTER_COUNT; i++)
        registers[i] = (uint64_t)saved[order[i]];
    if (!run.last_pc)
        run.stack =
            (struct stack_range){registers[RSP] - (1 << 20), registers[RSP], registers[RSP] + 8};
    else if (was_call((const uint8_t *)run.last_pc))
        run.slots[run.depth++] = registers[RSP];
    else if (*(const uint8_t *)run.last_pc == 0xC3)
        run.depth--;
    run.last_pc = pc;

    struct unwind_result result = unwind_in_parts(registers, pc, frames);
    size_t callers = (size_t)(result.end - frames) - 1;
    bool is_cut = result.flags & PMCLOG_SAMPLE_CUT,
         is_right = is_cut ? callers <= run.depth : callers == run.depth;

    for (size_t i = 0; is_right && i < callers; i++)
        is_right = frames[i + 1] == live_word(run.slots[run.depth - 1 - i]);
    run.steps++;
    run.cut += is_cut;
    run.wrong += !is_right;
    if ((is_cut || !is_right) && run.cut + run.wrong < 4)
        print_message("# at offset 0x%lx: %zu of %zu callers\n", pc - run.code.start, callers,
                      run.depth);
}

static subject *load(const char *path)
{
    size_t size;
    const uint8_t *bytes = map_file(path, &size);
    uint8_t *image =
        mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const Elf64_Ehdr *elf = (const void *)bytes;
    struct pe_image pe;
    bool is_pe = pe_open(&pe, bytes, size, false);

    for (size_t i = 0; is_pe && i < pe.header->section_count; i++)
        memcpy(image + pe.sections[i].address, bytes + pe.sections[i].file_offset,
               pe.sections[i].file_size);
    for (size_t i = 0; !is_pe && i < elf->e_phnum; i++) {
        const Elf64_Phdr *segment = (const Elf64_Phdr *)(bytes + elf->e_phoff) + i;

        memcpy(image + segment->p_vaddr, bytes + segment->p_offset, segment->p_filesz);
    }
    run.code = (struct address_range){(uintptr_t)image, (uintptr_t)image + (1 << 20)};
    return (subject *)(image + (is_pe ? pe.header->entry_point : elf->e_entry));
}

static void step_through(const char *path, int32_t work_limit)
{
    const struct unwind_space space = {&run.code, &run.stack, 1, 1, NULL, NULL};

    memset(&run, 0, sizeof(run));
    unwinder_init(&run.unwinder, &space, run.cache, sizeof(run.cache));
    run.unwinder.work_limit = work_limit;

    subject *entry = load(path);

    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | TRAP_FLAG);
    entry(12345);
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~(uint64_t)TRAP_FLAG);
    print_message("# %s: %lu steps, %lu saved, %lu cut, %lu wrong\n", lbasename(path), run.steps,
                  run.saved, run.cut, run.wrong);
}

TEST(the_callers_are_right_at_every_instruction)
{
    static char signal_stack[1 << 18];
    char *pattern = xasprintf("%s/tests/subjects/*.bin", getenv("BUILD"));
    uint64_t failures = 0;
    glob_t files;

    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof(signal_stack)}, NULL);
    sigaction(SIGTRAP,
              &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO | SA_ONSTACK},
              NULL);
    assert_int_equal(glob(pattern, 0, NULL, &files), 0);
    assert_true(files.gl_pathc >= 16);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        step_through(files.gl_pathv[i], INT32_MAX);
        assert_true(run.steps > 1000);
        failures += run.wrong + run.cut;
        step_through(files.gl_pathv[i], LITTLE_WORK);
        assert_true(run.saved > 20);
        failures += run.wrong + run.cut;
    }
    assert_int_equal(failures, 0);
    globfree(&files);
    free(pattern);
}

static uint8_t *fenced_pages(size_t size)
{
    uint8_t *all = mmap(NULL, size + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    mprotect(all + PAGE, size, PROT_READ | PROT_WRITE);
    return all + PAGE;
}

TEST(garbage_never_leads_outside_the_bounds)
{
    static const uint8_t likely[] = {0x48, 0x55, 0x5D, 0xC3, 0xC9, 0xE8, 0xFF, 0xD0, 0x83,
                                     0xC4, 0xEC, 0x89, 0xE5, 0x74, 0xEB, 0xCF, 0x00, 0x08};
    uint8_t *code = fenced_pages(PAGE);
    uint64_t *stack = (uint64_t *)fenced_pages(PAGE), seed = 1, registers[REGISTER_COUNT],
             frames[DEEPEST], found = 0;
    const struct unwind_space space = {&run.code, &run.stack, 1, 1, NULL, NULL};

    memset(&run, 0, sizeof(run));
    run.code = (struct address_range){(uintptr_t)code, (uintptr_t)code + PAGE};
    run.stack =
        (struct stack_range){(uintptr_t)stack, (uintptr_t)stack + PAGE, (uintptr_t)stack + PAGE};
    unwinder_init(&run.unwinder, &space, run.cache, sizeof(run.cache));
    run.unwinder.work_limit = LITTLE_WORK;
    for (int round = 0; round < 60000; round++) {
        for (size_t i = 0; round % 100 == 0 && i < PAGE; i++) {
            const uint64_t choices[] = {random_below(&seed, 0),
                                        run.code.start + random_below(&seed, PAGE + 16) - 8,
                                        run.stack.start + 8 * random_below(&seed, PAGE / 8 + 4),
                                        random_below(&seed, 0x300)};

            code[i] = random_below(&seed, 4) ? likely[random_below(&seed, sizeof(likely))]
                                             : (uint8_t)choices[0];
            stack[i / 8] = choices[random_below(&seed, 4)];
        }
        for (int i = 0; i < REGISTER_COUNT; i++)
            registers[i] = stack[random_below(&seed, PAGE / 8)];
        registers[RSP] =
            round % 8 ? run.stack.start + 8 * random_below(&seed, PAGE / 8) : registers[RSP];

        struct unwind_result result = unwind_in_parts(
            registers, round % 16 ? run.code.start + random_below(&seed, PAGE) : registers[0],
            frames);

        assert_in_range(result.end - frames, 1, DEEPEST);
        found += (uint64_t)(result.end - frames) - 1;
    }
    assert_true(found > 0 && run.saved > 1000);
}

RUN_TESTS(CASE(the_callers_are_right_at_every_instruction),
          CASE(garbage_never_leads_outside_the_bounds))
