/* The memory that the unwinder may read. A fault inside an NMI is fatal, so it reads no other. */
#ifndef ARCH_X86_64_UNWIND_SPACE_H
#define ARCH_X86_64_UNWIND_SPACE_H

#include <stdbool.h>
#include <stdint.h>

struct address_range {
    uint64_t start, end;
};

struct stack_range {
    uint64_t start;
    uint64_t root; /* return addresses from here up belong to whoever made the stack */
    uint64_t end;  /* at least `root`; both are multiples of 8 */
};

struct space_view;

/* The owner may append to either table at any time, if it raises the count last. */
struct unwind_space {
    const struct address_range *code;
    const struct stack_range *stacks;
    uint32_t code_count, stack_count;

    /*
     * If set, `code` is all of RAM, guard pages included, and this says whether a page is mapped.
     * A stack that was not declared can then be read as well.
     */
    bool (*page_is_mapped)(uint64_t page);

    /* If set, it knows calls from code that has thrown its own caller away. */
    bool (*is_root_call)(struct space_view *view, uint64_t return_address);
};

/* One CPU's view of the space, which remembers its last answers until space_view_reset(). */
struct space_view {
    const struct unwind_space *space;
    struct address_range readable, readable_before;
    struct stack_range undeclared;
    int32_t work_left; /* of the walk under way; see work.h */

    /* If set, the only stack to read. Its words are now `copy_offset` bytes further on. */
    const struct stack_range *copy;
    uint64_t copy_offset;
};

static inline void space_view_reset(struct space_view *view)
{
    view->readable.end = view->readable_before.end = 0;
}

/* The quick part of space_has_code(). */
static inline bool space_just_read(const struct space_view *view, uint64_t address, uint64_t size)
{
    return address >= view->readable.start && address < view->readable.end &&
           view->readable.end - address >= size;
}

bool space_has_code(struct space_view *view, uint64_t address, uint64_t size);

static inline bool stack_holds(const struct stack_range *stack, uint64_t address, uint64_t size)
{
    return address >= stack->start && address <= stack->end && stack->end - address >= size;
}

static inline uint64_t live_word(uint64_t address)
{
    return *(const volatile uint64_t *)address;
}

/* Built for size, memcpy() would go byte by byte. */
static inline void copy_words(void *to, const void *from, uint64_t count)
{
    __asm__ volatile("rep movsq" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
}

static inline uint64_t stack_word(const struct space_view *view, uint64_t address)
{
    return live_word(address + view->copy_offset);
}

/* The declared stack that a stack pointer is on, or NULL. */
const struct stack_range *space_find_stack(const struct unwind_space *space, uint64_t pointer);

/* Some readable memory from `pointer` up, in `view->undeclared`, or NULL. */
const struct stack_range *space_guess_stack(struct space_view *view, uint64_t pointer);

#endif
