#include "host/symbols/symbols.h"

#include <libiberty/demangle.h>
#include <sys/stat.h>

#include "host/symbols/elf_object.h"
#include "host/symbols/search.h"
#include "host/symbols/stored.h"
#include "host/util/diag.h"
#include "host/util/file_ledger.h"
#include "host/util/map.h"
#include "host/util/paths.h"

enum {
    LARGEST_GUESSED_FUNCTION = 16384
};

struct image {
    struct symbols *symbols;
    uint32_t id;
    const char *name, *path;
    struct image_record record; /* all zeros for a file that a map-in names */
    bool searched;
    struct match match;
    function_list functions; /* in link addresses */
    struct map guessed_starts;
};

struct symbols {
    char *root;
    bool quiet;
    struct intern names, keys;
    struct search search;
    ARRAY(struct image *) images; /* by key; NULL for a file that is unusable */
    uint32_t image_count;
    struct stored_names stored;
    struct map call_targets;
    struct map demangled;
};

struct symbols *symbols_create(const struct symbols_options *options)
{
    struct symbols *symbols = xcalloc(1, sizeof(*symbols));

    symbols->root = xstrdup(options->root ? options->root : "");
    symbols->quiet = options->quiet;
    symbols->search =
        (struct search){.names = &symbols->names, .quiet = options->quiet, .files = options->files};
    for (size_t i = 0; i < options->path_count; i++)
        search_add(&symbols->search, options->paths[i], true);
    if (options->target) {
        char *folder = path_folder(options->target);

        search_add(&symbols->search, options->target, true);
        search_add(&symbols->search, folder, false);
        free(folder);
    }
    if (options->agent_folder) {
        search_add(&symbols->search, options->agent_folder, false);
        symbols->search.agent_folder = realpath(options->agent_folder, NULL);
    }
    return symbols;
}

void symbols_destroy(struct symbols *symbols)
{
    array_each (slot, &symbols->images) {
        struct image *image = *slot;

        if (!image)
            continue;
        if (image->match.symbols != image->match.code)
            object_close(image->match.symbols);
        object_close(image->match.code);
        array_free(&image->functions);
        map_free(&image->guessed_starts);
        free(image);
    }
    stored_free(&symbols->stored);
    array_free(&symbols->images);
    map_free(&symbols->call_targets);
    map_free(&symbols->demangled);
    search_free(&symbols->search);
    intern_free(&symbols->names);
    intern_free(&symbols->keys);
    free(symbols->root);
    free(symbols);
}

static struct image *new_image(struct symbols *symbols, const char *name, const char *path)
{
    struct image *image = xcalloc(1, sizeof(*image));

    image->symbols = symbols;
    image->id = symbols->image_count++;
    image->name = intern_copy(&symbols->names, *name ? name : "image");
    image->path = intern_copy(&symbols->names, path);
    return image;
}

struct image_mapping symbols_map_record(struct symbols *symbols, const struct image_record *record)
{
    struct image_record key = *record;

    key.base = 0;

    struct image **slot =
        array_slot(&symbols->images, intern_bytes(&symbols->keys, &key, image_record_size(&key)));

    if (!*slot) {
        *slot = new_image(symbols, image_record_name(record), image_record_path(record));
        (*slot)->record = *record;
    }
    return (struct image_mapping){*slot, record->base, record->base + record->size, record->base};
}

static struct image *open_file(struct symbols *symbols, const char *path)
{
    size_t root_length = strlen(symbols->root);

    while (root_length && symbols->root[root_length - 1] == '/')
        root_length--;

    char *file = xasprintf("%.*s%s%s", (int)root_length, symbols->root,
                           *symbols->root && *path != '/' ? "/" : "", path);
    struct object *object = object_open(file, &symbols->names);
    struct image *image = NULL;

    if (object && object->elf) {
        ledger_add_input(symbols->search.files, file);
        image = new_image(symbols, lbasename(path), path);
        image->match = (struct match){object, search_debug_file(&symbols->search, object), 0};
        image->functions = object_functions(image->match.symbols, false);
        image->searched = true;
    } else if (!symbols->quiet) {
        diag_warn(object ? "%s: is not an ELF file" : "%s: cannot read: %m", file);
    }
    if (!image)
        object_close(object);
    free(file);
    return image;
}

bool symbols_map_file(struct symbols *symbols, const char *path, enum elf_placement placement,
                      uint64_t address, struct image_mapping *mapping)
{
    uint32_t known = symbols->keys.count, key = intern_string(&symbols->keys, path);
    struct image **slot = array_slot(&symbols->images, key);

    if (key == known)
        *slot = open_file(symbols, path);
    if (!*slot || !(*slot)->match.code)
        return false;

    const struct object *object = (*slot)->match.code;
    uint64_t slide = address - elf_object_anchor(object, placement);

    *mapping =
        (struct image_mapping){*slot, object->code_start + slide, object->code_end + slide, slide};
    return true;
}

bool symbols_add_stored(struct symbols *symbols, const void *payload, size_t size)
{
    const struct symbol_record *record = payload;
    const char *name = (const char *)(record + 1);

    if (size <= sizeof(*record) || !memchr(name, 0, size - sizeof(*record)))
        return false;
    if (!record->size) {
        struct stat status;

        if (stat(name, &status) == 0 && S_ISREG(status.st_mode))
            search_add(&symbols->search, name, false);
        return true;
    }
    stored_add(&symbols->stored, record->identity,
               (struct image_function){record->start, (uint64_t)record->start + record->size,
                                       intern_copy(&symbols->names, name)});
    return true;
}

void symbols_add_call(struct symbols *symbols, uint64_t return_address, uint64_t target)
{
    *map_slot(&symbols->call_targets, return_address) = target;
}

/* The callee may have jumped on to another function: a known start in between shows that. */
uint64_t symbols_guess_start(struct symbols *symbols, const struct image_mapping *mapping,
                             uint64_t address, uint64_t return_address)
{
    uint64_t start = map_get(&symbols->call_targets, return_address);
    struct map *starts = &mapping->image->guessed_starts;
    struct image_function named;

    if (start < mapping->start || address - start >= LARGEST_GUESSED_FUNCTION ||
        image_function(mapping->image, start - mapping->slide, &named))
        return address - mapping->slide;
    *map_slot(starts, start - mapping->slide) = 1;
    address -= mapping->slide;
    while (!map_get(starts, address))
        address--;
    return address;
}

const char *symbols_demangle(struct symbols *symbols, const char *symbol)
{
    uint64_t *known = map_slot(&symbols->demangled, (uintptr_t)symbol);

    if (!*known) {
        char *plain =
            *symbol == '_' ? cplus_demangle(symbol, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI) : NULL;

        *known = (uintptr_t)intern_copy(&symbols->names, plain ? plain : symbol);
        free(plain);
    }
    return (const char *)(uintptr_t)*known;
}

static const struct match *match_of(struct image *image)
{
    if (!image->searched) {
        image->searched = true;
        image->match = search_image(&image->symbols->search, &image->record);
        if (image->match.symbols)
            image->functions = object_functions(image->match.symbols, true);
    }
    return &image->match;
}

uint32_t image_id(const struct image *image)
{
    return image->id;
}

const char *image_name(const struct image *image)
{
    return image->name;
}

const char *image_path(const struct image *image)
{
    return image->path;
}

uint64_t image_identity(const struct image *image)
{
    return image->record.identity;
}

bool image_has_symbols(struct image *image)
{
    return (match_of(image)->symbols && image->functions.count) ||
           stored_has_any(&image->symbols->stored, image->record.identity);
}

bool image_stock_start(struct image *image, uint64_t slide, uint64_t *start)
{
    const struct match *match = match_of(image);

    if (!match->symbols || !match->symbols->elf)
        return false;
    *start = elf_object_anchor(match->symbols, ELF_MAP_IN_10) + slide - match->bias;
    return true;
}

const char *image_file(struct image *image)
{
    return match_of(image)->code ? image->match.code->path : NULL;
}

const char *image_debug_file(struct image *image)
{
    const struct match *match = match_of(image);

    return match->symbols != match->code ? match->symbols->path : NULL;
}

const char *image_interpreter(struct image *image)
{
    const struct object *object = match_of(image)->code;

    return object && object->elf ? elf_object_interpreter(object) : NULL;
}

uint64_t image_link_bias(struct image *image)
{
    return match_of(image)->bias;
}

void image_code_range(struct image *image, uint64_t *start, uint64_t *end)
{
    const struct match *match = match_of(image);

    *start = match->code ? match->code->code_start - match->bias : 0;
    *end = match->code ? match->code->code_end - match->bias : image->record.size;
}

const uint8_t *image_code(struct image *image, uint64_t address, size_t *size)
{
    const struct match *match = match_of(image);
    const struct object_section *section =
        match->code ? object_section_at(match->code, address + match->bias) : NULL;
    uint64_t offset = section ? address + match->bias - section->address : 0;

    if (!section || offset >= section->stored)
        return NULL;
    *size = section->stored - offset;
    return section->bytes + offset;
}

bool image_function(struct image *image, uint64_t address, struct image_function *function)
{
    uint64_t bias = match_of(image)->bias;

    if (!image->functions.count) {
        const struct image_function *stored =
            stored_find(&image->symbols->stored, image->record.identity, address);

        if (stored)
            *function = *stored;
        return stored;
    }

    size_t place = array_count_up_to(&image->functions, start, address + bias);

    if (!place || address + bias >= image->functions.items[place - 1].end)
        return false;
    *function = image->functions.items[place - 1];
    function->start -= bias;
    function->end -= bias;
    return true;
}

size_t image_source_frames(struct image *image, uint64_t address,
                           struct source_frame frames[SOURCE_FRAMES_MAX])
{
    const struct match *match = match_of(image);

    frames[0] = (struct source_frame){0};

    size_t count =
        match->symbols ? object_source_frames(match->symbols, address + match->bias, frames) : 1;

    for (size_t i = 0; i + 1 < count; i++)
        frames[i].function =
            frames[i].function ? symbols_demangle(image->symbols, frames[i].function) : NULL;
    return count;
}
