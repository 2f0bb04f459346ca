#include "work.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "threads.h"

enum {
    ROUNDS = 10,
    WORDS = 2000,
    WORD_BYTES = 200,
};

/* Two instructions a turn, whatever the compiler. */
#define SPIN_AND_YIELD(millions)                                                                   \
    for (int round = 0; round < ROUNDS; round++) {                                                 \
        uint64_t turns = 1000000 * (millions) / ROUNDS / 2;                                        \
        __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns));                                       \
        thread_yield();                                                                            \
    }

void render(void)
{
    SPIN_AND_YIELD(60)
}

void simulate(void)
{
    SPIN_AND_YIELD(30)
}

void tidy(void)
{
    SPIN_AND_YIELD(10)
}

static int by_length(const void *left, const void *right)
{
    return (int)strlen(*(char *const *)left) - (int)strlen(*(char *const *)right);
}

static __attribute__((noinline)) char *copy_word(const char *text, size_t length)
{
    char *word = malloc(length + 1);

    if (word) {
        memcpy(word, text, length);
        word[length] = '\0';
    }
    return word;
}

void sort_words(void)
{
    static char text[WORD_BYTES], *words[WORDS];
    uint32_t random = 1, checksum = 0;

    memset(text, 'w', sizeof text);
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < WORDS; i++) {
            random = random * 1103515245 + 12345;
            words[i] = copy_word(text, (random >> 16) % WORD_BYTES);
        }
        qsort(words, WORDS, sizeof *words, by_length);
        for (size_t i = 0; i < WORDS; i++) {
            checksum = checksum * 31 + (uint32_t)strlen(words[i]);
            free(words[i]);
        }
        thread_yield();
    }
    printf("sorted %d words, checksum %08x\n", ROUNDS * WORDS, (unsigned)checksum);
}
