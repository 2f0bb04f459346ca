/*
 * usage: check_stacks LOG SYMBOL_PATH...
 * Unwinds the stack copies in a log with CFI, and compares each step with the agent's. The CFI of a
 * PE file is read from NAME.elf in the current folder.
 *
 * Where a frame has no rsp-based CFI, its caller must only be somewhere further up the stack, at a
 * place from which the remaining steps agree.
 */
#include <stdio.h>

#include "host/log/reader.h"
#include "host/profile/profile.h"
#include "host/util/array.h"
#include "tests/full/copies/stack_copy.h"
#include "tests/support/cfi.h"

enum {
    MOST_WORDS = 1 << 16,
    ROOT_WORDS = 12,     /* what whoever made the stack may have left on it */
    INTERRUPTED_RSP = 3, /* words from the PC, in an interrupt frame */
};

struct reference {
    struct cfi_file file;
    uint64_t text_address; /* where libdw has put a relocatable file's code */
};

static struct profile *profile;
static ARRAY(struct reference) references; /* by image */
static struct stack_copy copy;
static uint64_t words[MOST_WORDS], word_count;
static struct {
    uint64_t stacks, steps, steps_by_cfi, wrong;
} tally;

static void open_reference(struct reference *reference, const char *path)
{
    char *converted = xasprintf("%s.elf", lbasename(path));
    GElf_Ehdr header;
    GElf_Shdr section;

    if ((cfi_open(&reference->file, converted) || cfi_open(&reference->file, path)) &&
        gelf_getehdr(reference->file.elf, &header)->e_type == ET_REL &&
        cfi_next_code(&reference->file, NULL, &section))
        reference->text_address = section.sh_addr;
    free(converted);
}

static bool find_row(uint32_t location, struct cfi_row *row)
{
    const struct profile_location *place = &profile->locations[location];
    const struct profile_image *image =
        place->image == PROFILE_NONE ? NULL : &profile->images[place->image];

    if (!image || !image->symbol_file)
        return false;

    struct reference *reference = array_slot(&references, place->image);

    if (!reference->file.session)
        open_reference(reference, image->symbol_file);
    return cfi_find_row(&reference->file,
                        reference->text_address + image->link_base + place->offset, row) &&
           row->is_from_rsp;
}

/* Whether the frames from `level` on agree, if that one's rsp points at `words[at]`. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool agrees(const struct profile_sample *sample, size_t level, uint64_t at)
{
    const struct pmclog_callchain *record = sample->record;
    struct cfi_row row;
    const bool has_row = find_row(sample->locations[level], &row);
    const uint64_t slot = has_row ? at + row.words : at;

    if (level + 1 == sample->depth)
        return !has_row || (sample->flags & PROFILE_STACK_CUT) || slot + ROOT_WORDS >= word_count;

    const uint64_t caller = record->frames[level + 1];

    if (has_row)
        return slot < word_count && words[slot] == caller && agrees(sample, level + 1, slot + 1);
    for (; at < word_count; at++) {
        if ((words[at] == caller && agrees(sample, level + 1, at + 1)) ||
            (words[at] + 1 == caller && at + INTERRUPTED_RSP < word_count &&
             agrees(sample, level + 1, (words[at + INTERRUPTED_RSP] - copy.rsp) / 8)))
            return true;
    }
    return false;
}

static void check_sample(void *context, const struct profile_sample *sample)
{
    const struct pmclog_callchain *record = sample->record;
    struct cfi_row row;

    (void)context;
    if (word_count != copy.total || copy.pc != record->frames[0])
        return;
    tally.stacks++;
    tally.steps += sample->depth - 1u;
    for (size_t level = 0; level + 1 < sample->depth; level++)
        tally.steps_by_cfi += find_row(sample->locations[level], &row);
    if (!agrees(sample, 0, 0) && tally.wrong++ < 10) {
        for (size_t level = 0; level < sample->depth; level++) {
            const struct profile_location *place = &profile->locations[sample->locations[level]];

            fprintf(stderr, "%s@%lx ", profile->functions[place->function].name, place->offset);
        }
        fputs("is wrong\n", stderr);
    }
    copy.pc = 0;
}

static void add_record(const struct pmclog_header *record)
{
    const struct stack_copy *part = extension_payload(record, EXTENSION_STACK_COPY, sizeof *part);

    if (part && part->total <= MOST_WORDS) {
        const size_t count = MIN(part->total - part->first, (uint32_t)STACK_COPY_WORDS);

        copy = *part;
        memcpy(words + part->first, part + 1, 8 * count);
        word_count = part->first + count;
    }
    profile_add_record(profile, record);
}

int main(int argc, char **argv)
{
    struct error error = {0};
    struct log_reader *log = log_open(argv[1], 0, &error);

    profile = profile_new(&(struct profile_options){.no_inline = true,
                                                    .symbol_paths = (const char **)argv + 2,
                                                    .symbol_path_count = (size_t)argc - 2,
                                                    .quiet = true});
    profile_on_sample(profile, check_sample, NULL);
    profile_begin_log(profile, argv[1]);
    if (!log) {
        fprintf(stderr, "%s\n", error.text);
        return error.status;
    }
    for (const void *record; (record = log_next(log));)
        add_record(record);
    printf("stacks %lu by-cfi %.1f wrong %.3f\n", tally.stacks,
           100.0 * (double)tally.steps_by_cfi / (double)tally.steps,
           100.0 * (double)tally.wrong / (double)tally.stacks);
    return log_close(log);
}
