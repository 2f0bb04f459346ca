/* usage: gmon_text FILE. Prints a GNU gmon file's non-empty buckets and its arcs. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    struct __attribute__((packed)) {
        uint64_t first, second;
        uint32_t count;
    } record;
    uint16_t hits;

    if (!file || fseek(file, 20, SEEK_SET) != 0)
        return 1;
    for (int tag; (tag = fgetc(file)) != EOF && fread(&record, sizeof(record), 1, file);) {
        if (tag)
            printf("arc 0x%" PRIx64 " 0x%" PRIx64 " %" PRIu32 "\n", record.first, record.second,
                   record.count);
        if (fseek(file, tag ? 0 : 20, SEEK_CUR) != 0)
            exit(1);
        for (uint64_t i = 0; !tag && i < record.count; i++) {
            if (fread(&hits, sizeof(hits), 1, file) != 1)
                exit(1);
            if (hits)
                printf("bucket 0x%" PRIx64 " %u\n",
                       record.first + i * (record.second - record.first) / record.count, hits);
        }
    }
    return fclose(file);
}
