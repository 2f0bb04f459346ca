#include <inttypes.h>
#include <jansson.h>
#include <unistd.h>

#include "host/symbols/llvm.h"
#include "host/util/child.h"
#include "host/util/diag.h"
#include "host/util/paths.h"

struct llvm_reader {
    struct conversation symbolizer;
};

static bool has_tool(const char *name)
{
    char *path = find_program(name);
    const bool found = path != NULL;

    free(path);
    return found;
}

static void warn_of_tool(const char *name, const struct object *object)
{
    diag_warn("%s: its debug information needs %s, which is not installed (Debian: llvm)",
              object->path, name);
}

static struct conversation dump_pdb(const char *pdb, const char *part)
{
    char *path = realpath(pdb, NULL); /* so that it cannot pass for an option */
    struct conversation dump =
        conversation_start((const char *[]){"llvm-pdbutil", "dump", part, path, NULL});

    free(path);
    return dump;
}

static bool has_guid(const char *pdb, const uint8_t *guid)
{
    static const uint8_t order[16] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    struct conversation dump = dump_pdb(pdb, "--summary");
    char wanted[40], line[256];
    bool found = false;
    int length = 0;

    for (int i = 0; i < 16; i++)
        length += sprintf(wanted + length, i >= 4 && i <= 10 && i % 2 == 0 ? "-%02X" : "%02X",
                          guid[order[i]]);
    while (dump.child && !found && fgets(line, sizeof(line), dump.from))
        found = strstr(line, "GUID:") && strstr(line, wanted);
    conversation_end(&dump);
    return found;
}

void llvm_find_pdb(struct object *object)
{
    struct pe_codeview codeview;

    if (!pe_codeview(&object->pe, &codeview) || !codeview.guid || !*codeview.path)
        return;

    const char *name = lbasename(codeview.path), *backslash = strrchr(name, '\\');
    char *folder = path_folder(object->path);
    char *pdb = xasprintf("%s/%s", folder, backslash ? backslash + 1 : name);

    free(folder);
    if (access(pdb, R_OK) != 0) {
        free(pdb);
        pdb = xstrdup(codeview.path);
    }
    if (!strcasestr(pdb, ".pdb") || access(pdb, R_OK) != 0) {
        free(pdb);
        return;
    }
    object->pdb = pdb;
    object->pdb_verdict = !has_tool("llvm-pdbutil")      ? PDB_NEEDS_TOOL
                          : has_guid(pdb, codeview.guid) ? PDB_MATCHES
                                                         : PDB_OF_OTHER_BUILD;
}

void llvm_warn_of_pdb(const struct object *object)
{
    if (object->pdb_verdict == PDB_NEEDS_TOOL)
        warn_of_tool("llvm-pdbutil", object);
    else if (object->pdb_verdict == PDB_OF_OTHER_BUILD)
        diag_warn("%s: is from another build than %s, so it is not used", object->pdb,
                  object->path);
}

/* A procedure takes two lines: "S_GPROC32 [size = 44] `name`", then "addr = 0001:0016, code size =
 * 9". */
void llvm_pdb_symbols(struct object *object, symbol_list *symbols)
{
    struct conversation dump = dump_pdb(object->pdb, "--symbols");
    const char *name = NULL;
    char *line = NULL;
    size_t capacity = 0;

    while (dump.child && getline(&line, &capacity, dump.from) > 0) {
        char *open = strchr(line, '`'), *close = strrchr(line, '`'),
             *place = strstr(line, "addr = ");
        char *size = strstr(line, "code size = ");

        if (name && place && size) {
            uint64_t section = strtoull(place + strlen("addr = "), &place, 10);

            if (section - 1 < object->sections.count && *place == ':')
                array_push(symbols,
                           (struct symbol){object->sections.items[section - 1].address +
                                               strtoull(place + 1, NULL, 10),
                                           strtoull(size + strlen("code size = "), NULL, 10), name,
                                           0});
        }
        name = NULL;
        if (open != close && strstr(line, "PROC32 ")) {
            *close = '\0';
            name = intern_copy(object->names, open + 1);
        }
    }
    free(line);
    conversation_end(&dump);
}

static const char *text_of(struct object *object, const json_t *frame, const char *key)
{
    const char *text = json_string_value(json_object_get(frame, key));

    return text && *text ? intern_copy(object->names, text) : NULL;
}

size_t llvm_source_frames(struct object *object, uint64_t address, struct source_frame *frames)
{
    if (!object->llvm) {
        char *option = xasprintf("--obj=%s", object->path);

        object->llvm = xcalloc(1, sizeof(*object->llvm));
        if (!has_tool("llvm-symbolizer"))
            warn_of_tool("llvm-symbolizer", object);
        else
            object->llvm->symbolizer = conversation_start((const char *[]){
                "llvm-symbolizer", "--output-style=JSON", "--inlines", option, NULL});
        free(option);
    }

    struct conversation *symbolizer = &object->llvm->symbolizer;

    if (!symbolizer->child || feof(symbolizer->from))
        return 1;
    fprintf(symbolizer->to, "0x%" PRIx64 "\n", address);
    fflush(symbolizer->to);

    json_t *answer = json_loadf(symbolizer->from, JSON_DISABLE_EOF_CHECK, NULL);
    const json_t *list = json_object_get(answer, "Symbol");
    size_t count = MIN(json_array_size(list), (size_t)SOURCE_FRAMES_MAX);

    for (size_t i = 0; i < count; i++) {
        const json_t *frame = json_array_get(list, i);

        frames[i] =
            (struct source_frame){i + 1 < count ? text_of(object, frame, "FunctionName") : NULL,
                                  text_of(object, frame, "FileName"),
                                  (uint32_t)json_integer_value(json_object_get(frame, "Line"))};
    }
    json_decref(answer);
    return MAX(count, 1U);
}

void llvm_reader_free(struct llvm_reader *reader)
{
    if (reader)
        conversation_end(&reader->symbolizer);
    free(reader);
}
