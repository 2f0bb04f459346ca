/* A Linux program that spends 75% and 25% of its instructions in two loops, 16 frames deep. */
#include <stdint.h>

enum {
    TURNS = 50000000,
    LEVELS = 11
};

#define LOOP(name, turns)                                                                          \
    static __attribute__((noinline)) void name(void)                                               \
    {                                                                                              \
        uint64_t left = turns;                                                                     \
        __asm__ volatile("1: dec %0; jnz 1b" : "+r"(left));                                        \
    }

LOOP(three_quarters, TURNS / 4 * 3)
LOOP(one_quarter, TURNS / 4)

static __attribute__((noinline)) void descend(int levels)
{
    if (levels) {
        descend(levels - 1);
    } else {
        three_quarters();
        one_quarter();
    }
}

int main(void)
{
    descend(LEVELS);
    return 0;
}
