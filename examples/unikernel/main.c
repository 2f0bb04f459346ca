/* A kernel with two CPUs and four threads. */
#include <stdio.h>

#include "threads.h"
#include "work.h"

enum process {
    GAME = 1,
    SERVICES,
};

static char pmckit_memory[CPUS * 8 * PMCKIT_CPU_MEMORY];
static struct thread first_threads[3], second_threads[1];
static volatile bool second_is_done;

static struct pmckit_range stack_of(unsigned cpu)
{
    return (struct pmckit_range){boot_stacks[cpu], boot_stacks[cpu] + STACK_BYTES};
}

static _Noreturn void second_main(void)
{
    pmckit_attach_cpu(stack_of(1));
    threads_run(1, second_threads, 1);
    pmckit_detach_cpu();
    second_is_done = true;
    halt_forever();
}

void kernel_main(unsigned cpu, const uint32_t *boot_information)
{
    (void)boot_information;
    if (cpu)
        second_main();
    if (!pmckit_init(&(struct pmckit_config){.memory = pmckit_memory,
                                             .memory_size = sizeof pmckit_memory,
                                             .stack = stack_of(0),
                                             .cpu_count = CPUS}))
        printf("no profile: %s\n", pmckit_error());

    pmckit_process_create(GAME, 0, "game");
    pmckit_process_create(SERVICES, GAME, "services");
    thread_start(&first_threads[0], GAME, "render", render);
    thread_start(&first_threads[1], GAME, "simulate", simulate);
    thread_start(&first_threads[2], SERVICES, "sort", sort_words);
    thread_start(&second_threads[0], SERVICES, "tidy", tidy);

    /* The CPUs work one after the other, because under QEMU they share one clock. */
    pmckit_begin("tidy up");
    if (!start_second_cpu())
        threads_run(0, second_threads, 1);
    else
        while (!second_is_done)
            __asm__ volatile("pause");
    pmckit_end("tidy up");
    threads_run(0, first_threads, 3);
    pmckit_exit(0);
    power_off();
}
