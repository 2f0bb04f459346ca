/* The decoder and its analysis. The input is registers, a stack, then code. */
#include "arch/x86_64/unwind/unwind.h"
#include "tests/fuzz/fuzz.h"

enum {
    STACK_WORDS = 48,
    WORDS = REGISTER_COUNT + STACK_WORDS,
    DEEPEST = 64,
    WALKS = 4,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct unwinder unwinder;
    _Alignas(16) uint8_t cache[1024] = {0};
    uint64_t registers[REGISTER_COUNT], stack[STACK_WORDS], frames[DEEPEST];

    if (size <= 2 * WORDS)
        return 0;

    const size_t code_size = size - 2 * WORDS;
    uint8_t *bytes = memcpy(xmalloc(code_size), data + 2 * WORDS, code_size);
    const struct address_range code = {(uintptr_t)bytes, (uintptr_t)bytes + code_size};
    const uint64_t top = (uintptr_t)(stack + STACK_WORDS);
    const struct stack_range range = {(uintptr_t)stack, top, top};
    const struct unwind_space space = {&code, &range, 1, 1, NULL, NULL};

    /* Two bytes choose each word: a small number, or a place in or near the code or the stack. */
    for (size_t i = 0; i < WORDS; i++) {
        const uint64_t bases[] = {0, code.start, code.end - 255, range.start, top - 255};

        *(i < REGISTER_COUNT ? &registers[i] : &stack[i - REGISTER_COUNT]) =
            bases[data[2 * i] % ARRAY_SIZE(bases)] + data[2 * i + 1];
    }
    memset(&unwinder, 0, sizeof unwinder);
    unwinder_init(&unwinder, &space, cache, sizeof cache);
    for (int walk = 0; walk < WALKS; walk++) {
        struct unwind_result result =
            unwind(&unwinder, registers, registers[0], frames, frames + DEEPEST);
        const size_t saved_size = result.flags & UNWIND_RAN_OUT ? unwind_saved_size(&unwinder) : 0;

        if (saved_size) {
            struct saved_walk *saved = xmalloc(saved_size);

            unwind_save(&unwinder, saved);
            result = unwind_resume(&unwinder, saved, result.end, frames + DEEPEST);
            free(saved);
        }
        require(result.end > frames && result.end <= frames + DEEPEST);
    }
    free(bytes);
    return 0;
}
