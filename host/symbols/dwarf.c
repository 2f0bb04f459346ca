/* Lines and inlined calls from an ELF file's DWARF. A unit is indexed when first needed. */
#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include "host/symbols/dwarf.h"
#include "host/util/map.h"

enum {
    DEEPEST_SCOPE = 256
};

/* A range of addresses. Sorted by start, each points to the nearest earlier one that holds it. */
struct range {
    uint64_t start, end;
    uint32_t owner;
    uint32_t enclosing; /* plus 1 */
};

typedef ARRAY(struct range) range_list;

struct inlined_call {
    Dwarf_Die die;
    uint32_t caller; /* plus 1; 0 for the function itself */
};

struct unit {
    Dwarf_Die die;
    bool indexed;
    uint64_t discarded_end; /* below this, libdw mixes the lines of discarded code with the rest */
    range_list ranges;
    ARRAY(struct inlined_call) calls;
};

struct dwarf_reader {
    Dwfl *session;
    Elf *elf;
    ARRAY(struct unit) units;
    range_list unit_ranges;
    struct map paths; /* from libdw's string to ours */
};

/* The linker moves the functions that it discards to address 0, where they may cover real code. */
static bool is_discarded(const struct object *object, Dwarf_Addr start)
{
    return !object->relocatable && start < object->code_start;
}

static bool note_if_discarded(const struct object *object, struct unit *unit, Dwarf_Die *function)
{
    Dwarf_Addr base, start, end;

    if (dwarf_ranges(function, 0, &base, &start, &end) <= 0 || !is_discarded(object, start))
        return false;
    unit->discarded_end = MAX(unit->discarded_end, end);
    return true;
}

static void add_ranges(const struct object *object, range_list *list, Dwarf_Die *die, size_t owner)
{
    Dwarf_Addr base, start, end;

    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        if (start < end && !is_discarded(object, start))
            array_push(list, (struct range){start, end, (uint32_t)owner, 0});
    }
}

static int outer_first(const void *left_item, const void *right_item)
{
    const struct range *left = left_item, *right = right_item;

    if (left->start != right->start)
        return COMPARE(left->start, right->start);
    return left->end != right->end ? COMPARE(right->end, left->end)
                                   : COMPARE(left->owner, right->owner);
}

static uint32_t climb(const range_list *list, uint32_t place, uint64_t address)
{
    while (place && list->items[place - 1].end <= address)
        place = list->items[place - 1].enclosing;
    return place;
}

static void index_ranges(range_list *list)
{
    array_sort(list, outer_first);
    for (uint32_t i = 0; i < list->count; i++)
        list->items[i].enclosing = climb(list, i, list->items[i].start);
}

static const struct range *innermost(const range_list *list, uint64_t address)
{
    uint32_t place = climb(list, (uint32_t)array_count_up_to(list, start, address), address);

    return place ? &list->items[place - 1] : NULL;
}

/* The standard search would ask debuginfod servers. */
static int no_other_file(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                         const char *file, const char *link, GElf_Word crc, char **found)
{
    (void)module, (void)user, (void)name, (void)base, (void)file, (void)link, (void)crc,
        (void)found;
    return -1;
}

/* libdw's own handler would exit with 1. */
__attribute__((noreturn)) static void out_of_memory(void)
{
    xmalloc_failed(0);
}

/* libdwfl is here for ET_REL files, whose DWARF must be relocated. */
static struct dwarf_reader *open_reader(const struct object *object)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = no_other_file,
                                             .section_address = dwfl_offline_section_address};
    struct dwarf_reader *reader = xcalloc(1, sizeof(*reader));
    Dwarf_Addr bias;
    Dwarf_Die die;

    reader->session = dwfl_begin(&callbacks);

    Dwfl_Module *module = dwfl_report_offline(reader->session, "", object->path, -1);

    dwfl_report_end(reader->session, NULL, NULL);

    Dwarf *dwarf = module ? dwfl_module_getdwarf(module, &bias) : NULL;

    if (dwarf)
        dwarf_new_oom_handler(dwarf, out_of_memory);
    reader->elf = dwarf ? dwfl_module_getelf(module, &bias) : NULL;
    for (Dwarf_CU *cu = NULL;
         dwarf && dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &die, NULL) == 0;) {
        add_ranges(object, &reader->unit_ranges, &die, reader->units.count);
        array_push(&reader->units, (struct unit){.die = die});
    }
    index_ranges(&reader->unit_ranges);
    return reader;
}

static void index_scope(const struct object *object, struct unit *unit, Dwarf_Die *scope,
                        uint32_t caller, unsigned depth)
{
    Dwarf_Die die;

    for (int status = dwarf_child(scope, &die); status == 0 && depth < DEEPEST_SCOPE;
         status = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);

        if (tag == DW_TAG_subprogram && note_if_discarded(object, unit, &die))
            continue;
        if (tag == DW_TAG_inlined_subroutine) {
            add_ranges(object, &unit->ranges, &die, unit->calls.count);
            array_push(&unit->calls, (struct inlined_call){die, caller});
            index_scope(object, unit, &die, (uint32_t)unit->calls.count, depth + 1);
        } else if (tag == DW_TAG_lexical_block) {
            index_scope(object, unit, &die, caller, depth + 1);
        } else if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
                   tag == DW_TAG_structure_type || tag == DW_TAG_class_type) {
            index_scope(object, unit, &die, 0, depth + 1);
        }
    }
}

static const char *full_path(struct object *object, struct unit *unit, const char *name)
{
    Dwarf_Attribute attribute;
    uint64_t *known = name ? map_slot(&object->dwarf->paths, (uintptr_t)name) : NULL;

    if (known && !*known) {
        const char *folder = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute));
        bool is_whole = *name == '/' || !folder ||
                        (strncmp(name, folder, strlen(folder)) == 0 && name[strlen(folder)] == '/');
        char *path = is_whole ? xstrdup(name) : xasprintf("%s/%s", folder, name);

        *known = (uintptr_t)intern_copy(object->names, path);
        free(path);
    }
    return known ? (const char *)(uintptr_t)*known : NULL;
}

static const char *name_of(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));

    return name ? name : dwarf_diename(die);
}

static struct source_frame call_site(struct object *object, struct unit *unit, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Word line = 0, number;
    Dwarf_Files *files;
    const char *file = NULL;

    dwarf_formudata(dwarf_attr(die, DW_AT_call_line, &attribute), &line);
    if (dwarf_formudata(dwarf_attr(die, DW_AT_call_file, &attribute), &number) == 0 &&
        dwarf_getsrcfiles(&unit->die, &files, NULL) == 0)
        file = dwarf_filesrc(files, number, NULL, NULL);
    return (struct source_frame){NULL, full_path(object, unit, file), (uint32_t)line};
}

size_t dwarf_source_frames(struct object *object, uint64_t address, struct source_frame *frames)
{
    struct dwarf_reader *reader = object->dwarf =
        object->dwarf ? object->dwarf : open_reader(object);
    const struct object_section *section =
        object->relocatable ? object_section_at(object, address) : NULL;
    GElf_Shdr header;

    if (section && gelf_getshdr(elf_getscn(reader->elf, section->index), &header))
        address += header.sh_addr - section->address;

    const struct range *range = innermost(&reader->unit_ranges, address);

    if (!range)
        return 1;

    struct unit *unit = &reader->units.items[range->owner];
    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    size_t count = 1;
    int line = 0;

    if (!unit->indexed) {
        index_scope(object, unit, &unit->die, 0, 0);
        index_ranges(&unit->ranges);
        unit->indexed = true;
    }
    if (row && address >= unit->discarded_end && dwarf_lineno(row, &line) == 0)
        frames[0] = (struct source_frame){
            NULL, full_path(object, unit, dwarf_linesrc(row, NULL, NULL)), (uint32_t)line};
    range = innermost(&unit->ranges, address);
    for (uint32_t place = range ? range->owner + 1 : 0; place && count < SOURCE_FRAMES_MAX;) {
        struct inlined_call *call = &unit->calls.items[place - 1];

        frames[count - 1].function = name_of(&call->die);
        frames[count++] = call_site(object, unit, &call->die);
        place = call->caller;
    }
    return count;
}

void dwarf_reader_free(struct dwarf_reader *reader)
{
    if (!reader)
        return;
    array_each (unit, &reader->units) {
        array_free(&unit->ranges);
        array_free(&unit->calls);
    }
    array_free(&reader->units);
    array_free(&reader->unit_ranges);
    map_free(&reader->paths);
    dwfl_end(reader->session);
    free(reader);
}
