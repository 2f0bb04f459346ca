/* The threads' jobs. */
#ifndef WORK_H
#define WORK_H

/* They take 60, 30 and 10 million instructions. */
void render(void);
void simulate(void);
void tidy(void);

/* Sorts words with the C library, and prints a checksum. */
void sort_words(void);

#endif
