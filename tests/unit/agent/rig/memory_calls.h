/* Included before each of the agent's files, so that its copies and fills are steps too. */
#include <stddef.h>

void *__tsan_memcpy(void *to, const void *from, size_t size);
void *__tsan_memmove(void *to, const void *from, size_t size);
void *__tsan_memset(void *to, int value, size_t size);

#define __builtin_memcpy  __tsan_memcpy
#define __builtin_memmove __tsan_memmove
#define __builtin_memset  __tsan_memset
