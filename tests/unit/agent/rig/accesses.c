/*
 * The agent's code is compiled with -fsanitize=thread, so it calls one of these functions for each
 * access to memory. They take the place of the sanitizer's library, and make each access a step.
 */
#include <stdint.h>

#include "tests/unit/agent/rig/races.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
/* NOLINTBEGIN(bugprone-macro-parentheses,misc-unused-parameters) */

#define IGNORED(name, ...)                                                                         \
    void __tsan_##name(__VA_ARGS__)                                                                \
    {                                                                                              \
    }

IGNORED(init, void)
IGNORED(atomic_thread_fence, __attribute__((unused)) int order)
IGNORED(atomic_signal_fence, __attribute__((unused)) int order)
IGNORED(func_entry, __attribute__((unused)) void *caller)
IGNORED(func_exit, void)

#define PLAIN(name, size, kind)                                                                    \
    void __tsan_##name##size(void *address)                                                        \
    {                                                                                              \
        races_access(address, size, kind);                                                         \
    }
#define PLAIN_OF_SIZE(size)                                                                        \
    PLAIN(read, size, ACCESS_READ)                                                                 \
    PLAIN(write, size, ACCESS_WRITE)                                                               \
    PLAIN(unaligned_read, size, ACCESS_READ)                                                       \
    PLAIN(unaligned_write, size, ACCESS_WRITE)

PLAIN_OF_SIZE(1)
PLAIN_OF_SIZE(2)
PLAIN_OF_SIZE(4)
PLAIN_OF_SIZE(8)
PLAIN_OF_SIZE(16)

void __tsan_read_range(void *address, size_t size)
{
    races_access(address, size, ACCESS_READ);
}

void __tsan_write_range(void *address, size_t size)
{
    races_access(address, size, ACCESS_WRITE);
}

static unsigned ordered(int order, unsigned kind)
{
    return ACCESS_ATOMIC | (order == __ATOMIC_RELAXED ? kind & ACCESS_WRITE : kind);
}

static bool is_coverage_counter(size_t size, int order)
{
    return size == 8 && order == __ATOMIC_RELAXED;
}

#define UPDATE(bits, name, result)                                                                 \
    uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t *address, uint##bits##_t value,     \
                                                int order)                                         \
    {                                                                                              \
        if (!is_coverage_counter(sizeof value, order))                                             \
            races_access(address, sizeof value,                                                    \
                         ordered(order, ACCESS_WRITE | ACCESS_ACQUIRE | ACCESS_RELEASE));          \
                                                                                                   \
        const uint##bits##_t old = *address;                                                       \
                                                                                                   \
        *address = (uint##bits##_t)(result);                                                       \
        return old;                                                                                \
    }
#define ATOMIC(bits)                                                                               \
    uint##bits##_t __tsan_atomic##bits##_load(const uint##bits##_t *address, int order)            \
    {                                                                                              \
        races_access(address, sizeof *address, ordered(order, ACCESS_ACQUIRE));                    \
        return *address;                                                                           \
    }                                                                                              \
    void __tsan_atomic##bits##_store(uint##bits##_t *address, uint##bits##_t value, int order)     \
    {                                                                                              \
        races_access(address, sizeof value, ordered(order, ACCESS_WRITE | ACCESS_RELEASE));        \
        *address = value;                                                                          \
    }                                                                                              \
    UPDATE(bits, exchange, value)                                                                  \
    UPDATE(bits, fetch_add, old + value)                                                           \
    UPDATE(bits, fetch_sub, old - value)

ATOMIC(8)
ATOMIC(32)
ATOMIC(64)

/* See memory_calls.h. */

void *__tsan_memmove(void *to, const void *from, size_t size)
{
    races_access(from, size, ACCESS_READ);
    races_access(to, size, ACCESS_WRITE);
    return __builtin_memmove(to, from, size);
}

void *__tsan_memcpy(void *to, const void *from, size_t size)
{
    return __tsan_memmove(to, from, size);
}

void *__tsan_memset(void *to, int value, size_t size)
{
    races_access(to, size, ACCESS_WRITE);
    return __builtin_memset(to, value, size);
}
/* NOLINTEND(bugprone-macro-parentheses,misc-unused-parameters) */
