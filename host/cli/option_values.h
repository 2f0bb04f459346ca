/* The values that options take, and the parsers that option tables name. */
#ifndef HOST_CLI_OPTION_VALUES_H
#define HOST_CLI_OPTION_VALUES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The list does not own its strings. */
struct word_list {
    const char **words;
    size_t count;
};

void word_list_add(struct word_list *list, const char *word);

/* Stores `text` in `field`. Returns NULL, or what was expected instead: "a whole number". */
typedef const char *option_parser(const char *text, void *field);

option_parser parse_flag;    /* bool: set to true */
option_parser parse_text;    /* const char * */
option_parser parse_word;    /* struct word_list: each use adds one */
option_parser parse_number;  /* uint64_t: 0 or more; takes 0x and the suffixes k, M, G (of 1000) */
option_parser parse_count;   /* uint64_t: the same, but above 0 */
option_parser parse_real;    /* double: 0 or more; a final % is ignored */
option_parser parse_seconds; /* double: above 0; takes the suffixes ms, s, m and h */

#endif
