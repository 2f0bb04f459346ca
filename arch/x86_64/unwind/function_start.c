#include "arch/x86_64/unwind/function_start.h"

#include <stddef.h>

enum {
    FARTHEST_START = 32 * 1024,
    LOOK_BEHIND = 8,
    LOOK_AHEAD = 4,
};

void start_scan_begin(struct start_scan *scan, uint64_t pc)
{
    /* The PC itself may lie before the prologue. */
    *scan = (struct start_scan){
        .at = pc + 1, .floor = pc > FARTHEST_START ? pc - FARTHEST_START : 0, .prologue = pc};
}

/* A push of a register, or the ModRM byte of SUB RSP. */
static bool is_prologue_byte(uint8_t byte)
{
    return (byte & 0xF8) == 0x50 || byte == 0xEC;
}

static bool ends_long_nop(const uint8_t *end)
{
    for (ptrdiff_t length = 3; length <= LOOK_BEHIND; length++) {
        if (end[-length] == 0x0F && end[1 - length] == 0x1F)
            return true;
    }
    return false;
}

static enum start_kind what_ends_at(const uint8_t *end)
{
    const uint8_t last = end[-1], before = end[-2];
    const bool aligned = (uintptr_t)end % 4 == 0;

    if (last == 0xC3 || last == 0xCC || (aligned && last == 0x90) || before == 0xEB ||
        end[-5] == 0xE9 || (before == 0x0F && last == 0x0B) ||
        (before == 0xFF && (last & 0xF8) == 0xE0) ||
        (aligned && !last && (ends_long_nop(end) || !(before | end[-3] | end[-4] | end[-5]))))
        return START_AFTER_END;
    if (end[-5] == 0xE8 || (before == 0xFF && (last & 0xF8) == 0xD0))
        return START_AFTER_CALL;
    return START_NOT_YET;
}

enum start_kind start_scan_next(struct start_scan *scan, struct space_view *view)
{
    uint64_t count = START_SCAN_BYTES;

    if (scan->at <= scan->floor)
        return START_NO_MORE;
    if (!space_has_code(view, scan->at - count - LOOK_BEHIND, count + LOOK_BEHIND + LOOK_AHEAD)) {
        /* The first function of all has nothing readable before it. */
        if (!space_has_code(view, scan->at - 1, 1))
            return START_NO_MORE;
        scan->at--;
        return space_has_code(view, scan->at - 1, 1) ? START_AFTER_CALL : START_AFTER_END;
    }

    const uint8_t *at = (const uint8_t *)scan->at;
    const uint8_t *prologue = (const uint8_t *)scan->prologue;
    enum start_kind kind = START_NOT_YET;

    while (count-- && kind == START_NOT_YET) {
        if (is_prologue_byte(*--at))
            prologue = at;
        if (prologue - at <= PROLOGUE_REACH)
            kind = what_ends_at(at);
    }
    scan->at = (uintptr_t)at;
    scan->prologue = (uintptr_t)prologue;
    return kind;
}
