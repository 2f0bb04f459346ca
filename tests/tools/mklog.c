/*
 * Writes the pmclog records that lines on standard input describe. It uses none of pmckit's code.
 *
 *     TYPE [xCOUNT] FIELD...
 *
 * A field is 2:N, 4:N or 8:N for a number of so many bytes, or SIZE=TEXT for text with \xNN
 * escapes, padded with NULs. A SIZE of 0 gives it one NUL. Each record is 1000 ticks after the
 * last.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint8_t record[8192];

static size_t put_text(size_t at, const char *text, size_t size)
{
    size_t end = at;

    for (; *text; text += *text == '\\' ? 4 : 1)
        record[end++] = *text == '\\' ? (uint8_t)strtoul((char[]){text[2], text[3], 0}, NULL, 16)
                                      : (uint8_t)*text;
    return size ? at + size : end + 1;
}

int main(void)
{
    static char line[65536];
    uint64_t tsc = 0;

    while (fgets(line, sizeof(line), stdin)) {
        char *word = strtok(line, " \n"), *rest;
        uint64_t count = 1;
        size_t length = 16;

        if (!word)
            continue;
        memset(record, 0, sizeof(record));
        record[2] = (uint8_t)strtoul(word, NULL, 0);
        record[3] = 0xEE;
        while ((word = strtok(NULL, " \n"))) {
            size_t size = strtoul(word + (*word == 'x'), &rest, 10);

            if (*word == 'x') {
                count = size;
            } else if (*rest == '=') {
                length = put_text(length, rest + 1, size);
            } else {
                memcpy(record + length, &(uint64_t){strtoull(rest + 1, NULL, 0)}, size);
                length += size;
            }
        }
        length = (length + 3) / 4 * 4;
        memcpy(record, &(uint16_t){(uint16_t)length}, 2);
        while (count--) {
            tsc += 1000;
            memcpy(record + 8, &tsc, sizeof(tsc));
            fwrite(record, length, 1, stdout);
        }
    }
    return 0;
}
