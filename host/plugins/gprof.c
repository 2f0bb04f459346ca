/* pmcstat -g: FOLDER/EVENT/IMAGE.gmon, in GNU gprof's own format. */
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "host/report/edges.h"
#include "host/report/places.h"
#include "host/report/selection.h"
#include "host/util/diag.h"
#include "host/util/escape.h"

enum {
    BUCKET_BYTES = 2,
    LARGEST_CODE = 1 << 28,
    TAG_HISTOGRAM = 0,
    TAG_ARC = 1,
};

struct __attribute__((packed)) histogram_header {
    uint8_t tag;
    uint64_t low, high;
    uint32_t buckets, rate;
    char unit[15], unit_letter;
};

struct __attribute__((packed)) arc {
    uint8_t tag;
    uint64_t from, to;
    uint32_t count;
};

struct tables {
    struct edge_table hits, arcs;
    struct profile_count written_hits[PROFILE_MAX_EVENTS];
};

static void count_sample(struct report *report, const struct profile_sample *sample)
{
    struct tables *tables = report->state;
    const struct profile_location *locations = report->profile->locations;
    size_t depth =
        report->options->max_depth ? MIN(report->options->max_depth, sample->depth) : sample->depth;
    const struct profile_location *callee = &locations[sample->locations[0]];

    edge_count(&tables->hits,
               (struct edge_key){sample->locations[0], PROFILE_NONE, 0, (uint16_t)sample->event},
               sample->cost);
    for (size_t level = 1; level < depth; level++) {
        const struct profile_location *caller = &locations[sample->locations[level]];

        if (caller->image == callee->image)
            edge_count(&tables->arcs,
                       (struct edge_key){sample->locations[level], callee->function, 0,
                                         (uint16_t)sample->event},
                       sample->cost);
        callee = caller;
    }
}

struct part {
    uint32_t image, event;
    const struct edge *edge;
};

static int by_file(const void *left_item, const void *right_item)
{
    const struct part *left = left_item, *right = right_item;

    if (left->image != right->image)
        return COMPARE(left->image, right->image);
    if (left->event != right->event)
        return COMPARE(right->event, left->event);
    if (left->edge->key.callee != right->edge->key.callee)
        return COMPARE(left->edge->key.callee + 1, right->edge->key.callee + 1);
    return COMPARE(left->edge, right->edge);
}

/* gprof shares out a bucket that two functions touch, so a hit moves to one that is all its own. */
static uint64_t bucket_of(const struct profile *profile, uint32_t id, uint64_t low)
{
    const struct profile_location *location = &profile->locations[id];
    const struct profile_function *function = &profile->functions[location->function];
    uint64_t bucket = (location->offset - low) / BUCKET_BYTES, start = low + bucket * BUCKET_BYTES;

    if (function->kind != PROFILE_FUNCTION_NAMED || function->end - function->start < 3)
        return bucket;
    return bucket + (start < function->start) - (start + BUCKET_BYTES > function->end);
}

/* Records with the same range are added, which is how a bucket passes 65535. Returns the hits. */
static uint64_t write_histogram(struct output *out, const struct report *report,
                                const struct part *first, const struct part *end)
{
    const struct profile *profile = report->profile;
    struct tables *tables = report->state;
    const struct profile_image *image = &profile->images[first->image];
    uint64_t low =
        image->code_start - link_address(profile, first->image, image->code_start) % BUCKET_BYTES;
    uint64_t count = (image->code_end - low + 1) / BUCKET_BYTES, total = 0, most = 1;
    struct histogram_header header = {TAG_HISTOGRAM,
                                      low + image->link_base,
                                      low + image->link_base + count * BUCKET_BYTES,
                                      (uint32_t)count,
                                      1,
                                      "samples",
                                      's'};
    uint64_t *hits = xcalloc(count + 1, sizeof(*hits));

    for (const struct part *part = first; part < end && part->edge->key.callee == PROFILE_NONE;
         part++) {
        uint64_t bucket = MIN(bucket_of(profile, part->edge->key.location, low), count);
        uint64_t samples = next_mean_samples(profile, part->event,
                                             &tables->written_hits[part->event], part->edge->count);

        hits[bucket] += samples;
        total += samples;
        most = MAX(most, hits[bucket]);
    }
    for (uint64_t written = 0; written < most; written += UINT16_MAX) {
        output_bytes(out, &header, sizeof(header));
        for (uint64_t bucket = 0; bucket < count; bucket++)
            output_bytes(
                out,
                &(uint16_t){(uint16_t)MIN(hits[bucket] - MIN(hits[bucket], written), UINT16_MAX)},
                sizeof(uint16_t));
    }
    free(hits);
    return total;
}

static uint64_t write_file(const char *path, const struct report *report, const struct part *first,
                           const struct part *end)
{
    static const char magic[20] = "gmon\1";
    const struct profile *profile = report->profile;
    const struct profile_image *image = &profile->images[first->image];
    struct output out;

    if (image->code_end - image->code_start > LARGEST_CODE) {
        error_set(report->error, EX_DATAERR,
                  "%s: goes past gprof's limit of %d MiB of code in one image", image->name,
                  LARGEST_CODE >> 20);
        return 0;
    }
    if (!output_open(&out, path, profile->options.files, report->error))
        return 0;
    output_bytes(&out, magic, sizeof(magic));

    uint64_t total = write_histogram(&out, report, first, end);

    for (const struct part *part = first; part < end; part++) {
        struct edge_key key = part->edge->key;

        for (uint64_t left = key.callee == PROFILE_NONE
                                 ? 0
                                 : mean_samples(profile, part->event, part->edge->count);
             left; left -= MIN(left, UINT32_MAX)) {
            struct arc arc = {TAG_ARC, location_address(profile, key.location),
                              function_address(profile, key.callee),
                              (uint32_t)MIN(left, UINT32_MAX)};

            output_bytes(&out, &arc, sizeof(arc));
        }
    }
    output_close(&out);
    return total;
}

/* A file name that no earlier thing of its kind got. */
static const char *unique_name(struct intern *taken, const char *wanted)
{
    char *plain = escape_copy(wanted, ESCAPE_FILE_NAME);
    uint32_t count = taken->count;

    for (unsigned number = 0; taken->count == count; number++) {
        char *name = number ? xasprintf("%s~%03u", plain, number) : xstrdup(plain);

        intern_string(taken, name);
        free(name);
    }
    free(plain);
    return intern_text(taken, count);
}

static const char *folder_of(const struct report *report)
{
    return strcmp(report->path, "-") == 0 ? "." : report->path;
}

static bool check_folder(struct report *report)
{
    struct stat status;

    if (!report->options->pmcstat)
        mkdir(folder_of(report), 0777);
    if (stat(folder_of(report), &status) == 0 && S_ISDIR(status.st_mode))
        return true;
    return error_set(report->error, EX_CANTCREAT, "%s: is not a folder", folder_of(report));
}

static void make_event_folders(const struct report *report, struct intern *names)
{
    for (size_t event = 0; event < report->profile->event_count; event++) {
        char *path = xasprintf("%s/%s", folder_of(report),
                               unique_name(names, report->profile->events[event].name));

        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            error_set(report->error, EX_CANTCREAT, "%s: cannot make a folder: %m", path);
        free(path);
    }
}

static void write_files(const struct report *report, const struct part *parts, size_t count,
                        struct output *map)
{
    const struct profile *profile = report->profile;
    struct intern events = {0}, images = {0};
    uint32_t listed = PROFILE_NONE;
    const char *name = NULL;

    make_event_folders(report, &events);
    output_text(map, "MAP:");
    for (const struct part *first = parts, *end = first; first < parts + count; first = end) {
        while (end < parts + count && end->image == first->image && end->event == first->event)
            end++;
        if (first->edge->key.callee != PROFILE_NONE || first->event >= events.count)
            continue;
        if (first->image != listed) {
            listed = first->image;
            name = unique_name(&images, profile->images[listed].name);
            output_text(map, "\n \"");
            output_escaped(map, profile->images[listed].path, ESCAPE_TEXT);
            output_printf(map, "\" => \"%s.gmon\"", name);
        }

        char *path =
            xasprintf("%s/%s/%s.gmon", folder_of(report), intern_text(&events, first->event), name);

        output_printf(map, " %s/%" PRIu64, intern_text(&events, first->event),
                      write_file(path, report, first, end));
        if (!report->options->pmcstat && !report->error->status)
            diag_note("wrote %s; read it with: gprof %s", path, image_label(profile, listed));
        free(path);
    }
    output_char(map, '\n');
    intern_free(&events);
    intern_free(&images);
}

static bool write_gprof(struct report *report)
{
    const struct tables *tables = report->state;
    const struct edge_table *both[] = {&tables->hits, &tables->arcs};
    ARRAY(struct part) parts = {0};
    struct output map = {0};

    for (size_t i = 0; i < ARRAY_SIZE(both); i++) {
        array_each (edge, &both[i]->edges) {
            uint32_t image = report->profile->locations[edge->key.location].image;

            if (image != PROFILE_NONE)
                array_push(&parts, (struct part){image, edge->key.event, edge});
        }
    }
    array_sort(&parts, by_file);
    array_reserve(&parts, 1);
    if (report->options->map_path)
        output_open(&map, report->options->map_path, report->profile->options.files, report->error);
    write_files(report, parts.items, parts.count, &map);
    output_close(&map);
    array_free(&parts);
    return !report->error->status;
}

static void free_tables(struct report *report)
{
    struct tables *tables = report->state;

    edge_table_free(&tables->hits);
    edge_table_free(&tables->arcs);
}

static const struct plugin gprof_plugin = {
    .format = "gprof",
    .summary = "gmon files for GNU gprof, as pmcstat -g",
    .writes_folder = true,
    .state_size = sizeof(struct tables),
    .init = check_folder,
    .process = count_sample,
    .write = write_gprof,
    .shutdown = free_tables,
};
REGISTER_PLUGIN(gprof_plugin);
