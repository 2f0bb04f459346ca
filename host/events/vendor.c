#include "host/events/vendor.h"

#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <jansson.h>
#include <regex.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/util/paths.h"

enum map_column {
    COLUMN_PATTERN,
    COLUMN_VERSION,
    COLUMN_FILE,
    COLUMN_TYPE,
    COLUMN_CORE_TYPE,
    COLUMN_NATIVE_MODEL,
    COLUMNS,
};

struct entry {
    const json_t *fields;
    const char *path;
    struct error *error;
};

static const char *text_of(const struct entry *event, const char *key)
{
    const char *text = json_string_value(json_object_get(event->fields, key));

    return text ? text : "";
}

/* Where a field lists alternatives, such as "0xB7, 0xBB", this is the first. */
static uint64_t number_of(const struct entry *event, const char *key)
{
    const json_t *value = json_object_get(event->fields, key);
    const char *text = text_of(event, key);
    char *rest;

    if (json_is_integer(value))
        return (uint64_t)json_integer_value(value);
    text += strspn(text, " ");

    uint64_t number = strtoull(text, &rest, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);

    if (!strchr(", ", *rest))
        error_set(event->error, EX_DATAERR,
                  "%s: the %s of %s is '%s'; write it in decimal, or in hex after 0x", event->path,
                  key, text_of(event, "EventName"), text);
    return number;
}

static uint64_t counters_of(const struct entry *event)
{
    uint64_t counters = 0;

    for (char *rest = (char *)text_of(event, "Counter"); isdigit((unsigned char)*rest);
         rest += strspn(rest, ", ")) {
        uint64_t number = strtoull(rest, &rest, 10);

        counters |= number < COUNTER_FIRST_FIXED ? COUNTER_GENERAL(number) : 0;
    }
    return counters;
}

static bool is_for_core(const struct entry *event, const struct cpu_description *cpu)
{
    const char *unit = text_of(event, "Unit");
    bool is_efficient = cpu->core_id >> CORE_TYPE_SHIFT == CORE_TYPE_EFFICIENT;

    return !*unit || strcmp(unit, is_efficient ? "cpu_atom" : "cpu_core") == 0;
}

static void add_event(vendor_events *events, const struct entry *event)
{
    uint64_t code = number_of(event, "EventCode");
    struct vendor_event *added = array_add(events);

    added->name = xstrdup(text_of(event, "EventName"));
    added->description = xstrdup(text_of(event, "BriefDescription"));
    for (char *letter = added->name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    added->encoding.select =
        (code & 0xFF) | (code >> 8 & 0xF) << 32 | (number_of(event, "UMask") & 0xFF) << 8 |
        (number_of(event, "EdgeDetect") ? SELECT_EDGE : 0) |
        (number_of(event, "Invert") ? SELECT_INVERT : 0) |
        (number_of(event, "CounterMask") & 0xFF) << 24 |
        ((number_of(event, "UMaskExt") | number_of(event, "UMask") >> 8) & 0xFF) << 40;
    added->encoding.counters = counters_of(event);
    added->unsupported =
        number_of(event, "MSRIndex") || number_of(event, "AnyThread") || number_of(event, "Equal");
}

/* The file as a string, without a byte order mark, or NULL. The caller frees it. */
static char *read_text(const char *path, struct error *error)
{
    size_t size = 0;
    const char *bytes = map_file(path, &size);

    if (!bytes) {
        error_set(error, EX_NOINPUT, "%s: cannot read: %m", path);
        return NULL;
    }
    if (memchr(bytes, 0, size)) {
        error_set(error, EX_DATAERR, "%s: holds NUL bytes; save it as UTF-8, not UTF-16", path);
        unmap_file(bytes, size);
        return NULL;
    }

    size_t mark = size >= 3 && memcmp(bytes, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    char *text = xmemdup(bytes + mark, size - mark, size - mark + 1);

    unmap_file(bytes, size);
    return text;
}

static void load_file(vendor_events *events, const char *path, const struct cpu_description *cpu,
                      struct error *error)
{
    char *text = read_text(path, error);

    if (!text)
        return;

    json_error_t fault;
    json_t *root = json_loads(text, 0, &fault), *event;
    size_t index;

    if (!root)
        error_set(error, EX_DATAERR, "%s: line %d: %s", path, fault.line, fault.text);
    json_array_foreach(json_is_array(root) ? root : json_object_get(root, "Events"), index, event)
    {
        const struct entry entry = {event, path, error};

        if (*text_of(&entry, "EventName") && is_for_core(&entry, cpu))
            add_event(events, &entry);
    }
    json_decref(root);
    free(text);
}

static void load_path(vendor_events *events, const char *path, const struct cpu_description *cpu,
                      struct error *error)
{
    char *pattern = xasprintf("%s/*.json", path);
    struct stat status;
    glob_t files = {0};

    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        glob(pattern, 0, NULL, &files);
    else
        load_file(events, path, cpu, error);
    for (size_t i = 0; i < files.gl_pathc; i++)
        load_file(events, files.gl_pathv[i], cpu, error);
    globfree(&files);
    free(pattern);
}

static bool pattern_matches(const char *pattern, const struct cpu_description *cpu)
{
    char *anchored = xasprintf("^(%s)(-[[:xdigit:]]+)?$", pattern);
    char *name =
        xasprintf("%.12s-%u-%X-%X", cpu->vendor_name, cpu->family, cpu->model, cpu->stepping);
    regex_t expression;
    bool compiled = regcomp(&expression, anchored, REG_EXTENDED | REG_ICASE | REG_NOSUB) == 0;
    bool matches = compiled && regexec(&expression, name, 0, NULL, 0) == 0;

    if (compiled)
        regfree(&expression);
    free(anchored);
    free(name);
    return matches;
}

static bool row_matches(char *const row[COLUMNS], const struct cpu_description *cpu)
{
    bool is_hybrid = strcasecmp(row[COLUMN_TYPE], "hybridcore") == 0;
    uint64_t core = strtoull(row[COLUMN_CORE_TYPE], NULL, 16) << CORE_TYPE_SHIFT |
                    strtoull(row[COLUMN_NATIVE_MODEL], NULL, 16);

    return (is_hybrid ? core == cpu->core_id : strcasecmp(row[COLUMN_TYPE], "core") == 0) &&
           pattern_matches(row[COLUMN_PATTERN], cpu);
}

/* A spreadsheet may have saved the map with other separators, and with quotes. */
static char *next_cell(char **rest)
{
    char *cell = *rest ? strsep(rest, ",;\t") : "";

    cell += strspn(cell, " \"");
    for (size_t length = strlen(cell); length && strchr(" \"", cell[length - 1]);)
        cell[--length] = '\0';
    return cell;
}

/* Returns the path that the map gives for the CPU, or NULL. */
static char *read_map(const char *name, const char *folder, const struct cpu_description *cpu,
                      struct error *error)
{
    char *text = read_text(name, error), *lines = text, *path = NULL;
    bool is_a_map = false;

    while (lines && !path) {
        char *rest = strsep(&lines, "\r\n"), *row[COLUMNS];

        for (int column = 0; column < COLUMNS; column++)
            row[column] = next_cell(&rest);
        is_a_map |= strcasestr(row[COLUMN_TYPE], "core") != NULL;
        if (row_matches(row, cpu))
            path = xasprintf("%s/%s", folder, row[COLUMN_FILE] + (*row[COLUMN_FILE] == '/'));
    }
    free(text);
    if (!is_a_map)
        error_set(error, EX_DATAERR,
                  "%s: has no row with a model, a version, a file and 'core', in that order", name);
    if (!path)
        error_set(error, EX_DATAERR, "%s: has no events for %.12s-%u-%X", name, cpu->vendor_name,
                  cpu->family, cpu->model);
    return path;
}

vendor_events vendor_events_load(const char *folder, const struct cpu_description *cpu,
                                 struct error *error)
{
    static const char *const insides[] = {"", "/x86", "/arch/x86"};
    vendor_events events = {0};

    for (size_t i = 0; i < ARRAY_SIZE(insides); i++) {
        char *home = xasprintf("%s%s", folder, insides[i]),
             *name = xasprintf("%s/mapfile.csv", home);
        char *path = access(name, F_OK) == 0 ? read_map(name, home, cpu, error) : NULL;

        free(home);
        free(name);
        if (path) {
            load_path(&events, path, cpu, error);
            free(path);
            return events;
        }
    }
    load_path(&events, folder, cpu, error);
    if (!events.count)
        error_set(error, EX_DATAERR, "%s: holds neither a mapfile.csv nor JSON files of events",
                  folder);
    return events;
}

void vendor_events_free(vendor_events *events)
{
    array_each (event, events) {
        free(event->name);
        free(event->description);
    }
    array_free(events);
}
