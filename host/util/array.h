/*
 * A growable array of any type. All zeros is an empty one. Growing moves the items.
 *
 *     ARRAY(struct image) images = {0};
 *     array_push(&images, image);
 *     array_add(&images)->base = base;
 *     array_each(image, &images)
 *         use(image->base);
 *     array_free(&images);
 *
 * The macros evaluate `array` more than once.
 */
#ifndef HOST_UTIL_ARRAY_H
#define HOST_UTIL_ARRAY_H

#include <stddef.h>

#include "host/util/memory.h"

#define ARRAY(...)                                                                                 \
    struct {                                                                                       \
        __VA_ARGS__ *items;                                                                        \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* Make room for `wanted` items in all. */
#define array_reserve(array, wanted)                                                               \
    ((array)->items =                                                                              \
         array_room((array)->items, &(array)->capacity, (wanted), sizeof(*(array)->items)))

/* Append `added` zeroed items and return the first of them. */
#define array_extend(array, added)                                                                 \
    ({                                                                                             \
        size_t added_ = (added);                                                                   \
        array_reserve(array, (array)->count + added_);                                             \
        __typeof__((array)->items) first_ = (array)->items + (array)->count;                       \
        memset(first_, 0, added_ * sizeof(*first_));                                               \
        (array)->count += added_;                                                                  \
        first_;                                                                                    \
    })

/* Append one zeroed item and return it. */
#define array_add(array) array_extend(array, 1)

/* Append a value, which may be an item of the same array or a compound literal. */
#define array_push(array, ...)                                                                     \
    ({                                                                                             \
        __typeof__(*(array)->items) value_ = (__VA_ARGS__);                                        \
        array_reserve(array, (array)->count + 1);                                                  \
        (array)->items[(array)->count++] = value_;                                                 \
    })

/* Append `length` items from elsewhere. */
#define array_append(array, source, length)                                                        \
    ({                                                                                             \
        size_t length_ = (length);                                                                 \
        array_reserve(array, (array)->count + length_);                                            \
        if (length_)                                                                               \
            memcpy((array)->items + (array)->count, (source), length_ * sizeof(*(array)->items));  \
        (array)->count += length_;                                                                 \
    })

/* A pointer to item `index`, after growing the array with zeroed items to hold it. */
#define array_slot(array, index)                                                                   \
    ({                                                                                             \
        size_t index_ = (index);                                                                   \
        if (index_ >= (array)->count)                                                              \
            array_extend(array, index_ + 1 - (array)->count);                                      \
        (array)->items + index_;                                                                   \
    })

#define array_last(array) ((array)->items[(array)->count - 1])

/* Loop with `item` pointing to each in turn. The body must not grow the array. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is being declared */
#define array_each(item, array)                                                                    \
    for (__typeof__(*(array)->items) *item = (array)->items;                                       \
         (array)->count && item < (array)->items + (array)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

#define array_sort(array, compare)                                                                 \
    ((array)->count ? qsort((array)->items, (array)->count, sizeof(*(array)->items), compare)      \
                    : (void)0)

/* How many items have `field` at or below `value`, in an array that is sorted by it. */
#define array_count_up_to(array, field, value)                                                     \
    ({                                                                                             \
        size_t low_ = 0, high_ = (array)->count;                                                   \
        while (low_ < high_) {                                                                     \
            size_t middle_ = (low_ + high_) / 2;                                                   \
            if ((array)->items[middle_].field <= (value))                                          \
                low_ = middle_ + 1;                                                                \
            else                                                                                   \
                high_ = middle_;                                                                   \
        }                                                                                          \
        low_;                                                                                      \
    })

#define array_free(array)                                                                          \
    (free((array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0)

/* -1, 0 or 1: for comparison functions. */
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

__attribute__((returns_nonnull)) void *array_grow(void *items, size_t *capacity, size_t wanted,
                                                  size_t item_size);

static inline void *array_room(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    return items && wanted <= *capacity ? items : array_grow(items, capacity, wanted, item_size);
}

#endif
