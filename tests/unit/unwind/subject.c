/* Code of many shapes for stepping_test.c. It is built by each compiler, for each ABI. */
#include <stdint.h>

#define NOINLINE __attribute__((noinline))
#define ENTRY    __attribute__((ms_abi, used, visibility("default")))

ENTRY uint64_t subject_main(uint64_t seed);

static NOINLINE uint64_t leaf(uint64_t value)
{
    return value * 2654435761u >> 3;
}

static NOINLINE uint64_t use(volatile char *bytes, uint64_t size)
{
    bytes[size - 1] = (char)size;
    return leaf((uint64_t)bytes[size - 1]) + 1;
}

static NOINLINE uint64_t large_frame(uint64_t value)
{
    volatile char bytes[9000];

    return use(bytes, sizeof bytes) + value;
}

static NOINLINE uint64_t with_alloca(uint64_t value)
{
    volatile char *bytes = __builtin_alloca(value % 200 + 8);

    return use(bytes, value % 200 + 8) + leaf(value);
}

static NOINLINE uint64_t realigned(uint64_t value)
{
    volatile char bytes[100] __attribute__((aligned(64)));

    return use(bytes, sizeof bytes) ^ value;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static NOINLINE uint64_t recursive(uint64_t value)
{
    return value < 2 ? leaf(value) : recursive(value - 1) ^ recursive(value - 2) * 3;
}

static NOINLINE uint64_t tail_call(uint64_t value)
{
    return value % 3 ? with_alloca(value + 1) : leaf(value);
}

static NOINLINE uint64_t many_registers(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e,
                                        uint64_t f, uint64_t g, uint64_t h)
{
    return a + leaf(b) * c + leaf(d) * e + leaf(f + a) * g + leaf(h + c) * b * d * f;
}

static NOINLINE uint64_t dispatch(uint64_t kind, uint64_t value)
{
    uint64_t (*volatile through_pointer)(uint64_t) = realigned;

    switch (kind % 8) {
    case 0:
        return large_frame(value) + 1;
    case 1:
        return with_alloca(value) * 3;
    case 2:
        return through_pointer(value);
    case 3:
        return recursive(5) - value;
    case 4:
        return tail_call(value) ^ 5;
    case 5:
        return many_registers(value, kind, value + 1, kind + 2, value * 3, kind * 5, value ^ 7,
                              kind << 2) +
               2;
    case 6:
        return through_pointer(value) + leaf(value);
    default:
        return value >> 1;
    }
}

ENTRY uint64_t subject_main(uint64_t seed)
{
    for (uint64_t kind = 0; kind < 32; kind++)
        seed += dispatch(kind, seed);
    return seed;
}

#ifdef _WIN64
/* As the real one does, it keeps every register. */
__asm__(".globl __chkstk\n__chkstk: push %rcx; push %rax; pop %rax; pop %rcx; ret");
#endif
