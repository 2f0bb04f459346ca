#include "host/symbols/search.h"

#include <fcntl.h>
#include <fts.h>
#include <inttypes.h>
#include <unistd.h>

#include "host/symbols/llvm.h"
#include "host/util/diag.h"
#include "host/util/file_ledger.h"

enum {
    PADDING_BYTES = 4096, /* by which a section may be shorter in the file than it is loaded */
    MOST_ANCHORS = 8,
};

void search_add(struct search *search, const char *path, bool deep)
{
    array_push(&search->places, (struct search_place){xstrdup(path), deep});
}

static bool starts_like_a_program(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char magic[4];
    bool is_program = fd >= 0 && read(fd, magic, sizeof(magic)) == sizeof(magic) &&
                      (memcmp(magic, ELFMAG, SELFMAG) == 0 || memcmp(magic, "MZ", 2) == 0);

    if (fd >= 0)
        close(fd);
    return is_program;
}

static void add_candidate(struct search *search, const char *path)
{
    char *real = starts_like_a_program(path) ? realpath(path, NULL) : NULL;
    uint32_t known = search->paths.count;
    bool is_new = real && intern_string(&search->paths, real) == known;
    struct object *object = is_new ? object_open(real, search->names) : NULL;

    free(real);
    if (!object)
        return;

    struct candidate candidate = {
        .path = intern_text(&search->paths, known),
        .file_name = lbasename(intern_text(&search->paths, known)),
        .build_id = object->build_id ? intern_copy(search->names, object->build_id) : NULL,
        .code_size = object->code_end - object->code_start,
        .worth = object->worth,
    };

    array_each (section, &object->sections)
        candidate.largest_section =
            MAX(candidate.largest_section, section->is_code ? section->size : 0);
    array_push(&search->candidates, candidate);
    object_close(object);
}

/* A build tree is mostly sources and compiled parts, which are not worth opening. */
static bool is_part(const char *name)
{
    static const char *const endings[] = {".o", ".obj", ".a",    ".lib", ".c",
                                          ".h", ".d",   ".deps", ".txt", ".map"};
    const char *dot = strrchr(name, '.');

    for (size_t i = 0; dot && i < ARRAY_SIZE(endings); i++) {
        if (strcmp(dot, endings[i]) == 0)
            return true;
    }
    return false;
}

static int by_name(const FTSENT **left, const FTSENT **right)
{
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

static bool is_new_folder(struct intern *seen, const struct stat *status)
{
    const uint64_t key[] = {status->st_dev, status->st_ino};
    const uint32_t known = seen->count;

    return intern_bytes(seen, key, sizeof(key)) == known;
}

/* A link to a folder above would bring in all that lies beside the place, up to the whole disk. */
static void rule_out_parents(struct intern *seen, const char *path)
{
    char *real = realpath(path, NULL);
    struct stat status;

    for (char *slash; real && strcmp(real, "/") != 0 && (slash = strrchr(real, '/'));) {
        slash[slash == real] = '\0';
        if (stat(real, &status) == 0)
            is_new_folder(seen, &status);
    }
    free(real);
}

/* Follows links, and reads each folder once however many lead to it. */
static void read_place(struct search *search, const struct search_place *place)
{
    FTS *tree = fts_open((char *[]){place->path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    struct intern seen = {0};

    rule_out_parents(&seen, place->path);
    for (FTSENT *entry; tree && (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_D &&
            ((entry->fts_level && !place->deep) || !is_new_folder(&seen, entry->fts_statp)))
            fts_set(tree, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_F && (!entry->fts_level || !is_part(entry->fts_name)))
            add_candidate(search, entry->fts_path);
    }
    if (tree)
        fts_close(tree);
    intern_free(&seen);
}

static void read_places(struct search *search)
{
    while (search->places_read < search->places.count)
        read_place(search, &search->places.items[search->places_read++]);
}

/* An image's code may have come from the start of any of a file's first code sections. */
struct anchors {
    uint64_t addresses[MOST_ANCHORS], identities[MOST_ANCHORS];
    size_t count;
};

static struct anchors find_anchors(const struct object *object, const struct image_record *record)
{
    struct anchors anchors = {0};

    for (size_t i = 0; object && i < object->sections.count && anchors.count < MOST_ANCHORS; i++) {
        const struct object_section *section = &object->sections.items[i];

        if (section->is_code && section->stored) {
            anchors.addresses[anchors.count] = section->address;
            anchors.identities[anchors.count++] = object_identity(object, section->address, record);
        }
    }
    return anchors;
}

static bool could_fit(const struct candidate *candidate, const struct image_record *record)
{
    return record->code_size <= candidate->code_size + PADDING_BYTES &&
           record->code_size + (uint64_t)PADDING_BYTES >= candidate->largest_section;
}

static bool is_named_for(const struct candidate *candidate, const struct image_record *record)
{
    const char *file = candidate->file_name, *name = image_record_name(record);
    size_t length = 0;

    while (name[length] && name[length] == file[length])
        length++;
    return length && !name[length] && (!file[length] || file[length] == '.');
}

/* After an upgrade these differ from what ran in every older log, which is no one's mistake. */
static bool is_agents_own(const struct search *search, const struct candidate *candidate)
{
    const size_t length = search->agent_folder ? strlen(search->agent_folder) : 0;

    return length && candidate->file_name == candidate->path + length + 1 &&
           strncmp(candidate->path, search->agent_folder, length) == 0;
}

static void refuse(struct search *search, const struct candidate *candidate,
                   const struct image_record *record)
{
    struct object *object = object_open(candidate->path, search->names);
    struct image_record own = *record;

    own.code_size = could_fit(candidate, record)
                        ? record->code_size
                        : (uint32_t)MIN(candidate->largest_section, 1U << 28);
    diag_warn(
        "%s: is not the build of %s that ran, so it is not used: its code has identity %016" PRIx64
        ", and the image's has %016" PRIx64,
        candidate->path, image_record_name(record), find_anchors(object, &own).identities[0],
        record->identity);
    object_close(object);
}

static void try_candidate(struct search *search, const struct candidate *candidate,
                          const struct image_record *record, struct match *best)
{
    if ((best->code && candidate->worth <= best->code->worth) || !could_fit(candidate, record))
        return;

    struct object *object = object_open(candidate->path, search->names);
    const struct anchors anchors = find_anchors(object, record);

    for (size_t i = 0; i < anchors.count; i++) {
        if (anchors.identities[i] == record->identity) {
            object_close(best->code);
            *best = (struct match){object, object, anchors.addresses[i] - record->code_offset};
            return;
        }
    }
    object_close(object);
}

/* The best file that may hold the code, or NULL. A file is hashed once for each size of code. */
static const struct candidate *find_by_identity(struct search *search,
                                                const struct image_record *record)
{
    const uint64_t shape = map_pair(record->flags, record->code_size);

    for (uint64_t *done = map_slot(&search->hashed_by_shape, shape);
         *done < search->candidates.count; ++*done) {
        const struct candidate *candidate = &search->candidates.items[*done];
        struct object *object =
            could_fit(candidate, record) ? object_open(candidate->path, search->names) : NULL;
        const struct anchors anchors = find_anchors(object, record);

        for (size_t i = 0; i < anchors.count; i++) {
            uint64_t *best = map_slot(&search->best_by_identity, anchors.identities[i] ^ shape);

            if (!*best || candidate->worth > search->candidates.items[*best - 1].worth)
                *best = *done + 1;
        }
        object_close(object);
    }

    const uint64_t number = map_get(&search->best_by_identity, record->identity ^ shape);

    return number ? &search->candidates.items[number - 1] : NULL;
}

/* The ledger lasts for the whole command, so that no file is warned of twice. */
static void use_pdb(const struct search *search, const struct object *object)
{
    struct stat status;

    if (!object->pdb || stat(object->pdb, &status) != 0 || ledger_find(search->files, &status))
        return;
    ledger_add(search->files, &status, FILE_INPUT);
    if (!search->quiet)
        llvm_warn_of_pdb(object);
}

struct match search_image(struct search *search, const struct image_record *record)
{
    const struct candidate *namesake = NULL;
    struct match best = {0};

    if (!record->identity)
        return best;
    read_places(search);

    /* Files of the image's own name go first: the same code can be linked into two. */
    array_each (candidate, &search->candidates) {
        if (!is_named_for(candidate, record))
            continue;
        if (candidate->worth >= WORTH_SYMBOLS && !is_agents_own(search, candidate))
            namesake = candidate;
        try_candidate(search, candidate, record, &best);
    }

    const struct candidate *other =
        best.code && best.code->worth == WORTH_LINES ? NULL : find_by_identity(search, record);

    if (other)
        try_candidate(search, other, record, &best);
    if (best.code) {
        best.symbols = search_debug_file(search, best.code);
        ledger_add_input(search->files, best.code->path);
        ledger_add_input(search->files, best.symbols->path);
        use_pdb(search, best.code);
    }
    if (namesake && !search->quiet && (!best.code || best.symbols->worth < WORTH_SYMBOLS))
        refuse(search, namesake, record);
    return best;
}

struct object *search_debug_file(struct search *search, struct object *object)
{
    if (!object->build_id || object->worth == WORTH_LINES)
        return object;

    char *installed =
        xasprintf("/usr/lib/debug/.build-id/%.2s/%s.debug", object->build_id, object->build_id + 2);

    read_places(search);
    add_candidate(search, installed);
    free(installed);
    array_each (candidate, &search->candidates) {
        bool is_better = candidate->worth > object->worth && candidate->build_id &&
                         strcmp(candidate->build_id, object->build_id) == 0;
        struct object *debug = is_better ? object_open(candidate->path, search->names) : NULL;

        if (debug)
            return debug;
    }
    return object;
}

void search_free(struct search *search)
{
    array_each (place, &search->places)
        free(place->path);
    array_free(&search->places);
    free(search->agent_folder);
    array_free(&search->candidates);
    map_free(&search->hashed_by_shape);
    map_free(&search->best_by_identity);
    intern_free(&search->paths);
}
