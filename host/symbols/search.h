/* Finds the file whose code is that of an image. Names only decide whom to warn about. */
#ifndef HOST_SYMBOLS_SEARCH_H
#define HOST_SYMBOLS_SEARCH_H

#include "host/symbols/object.h"
#include "host/util/map.h"

struct search {
    struct intern *names;
    bool quiet;
    char *agent_folder; /* its real path, or NULL */
    struct file_ledger *files;
    ARRAY(struct search_place {
        char *path;
        bool deep;
    })
    places;
    size_t places_read;
    struct map hashed_by_shape;  /* how many candidates have been, for one size and kind of code */
    struct map best_by_identity; /* with the shape mixed in; a candidate's index plus 1 */
    struct intern paths;         /* each file is a candidate once */
    ARRAY(struct candidate {
        const char *path, *file_name, *build_id;
        uint64_t code_size, largest_section;
        enum object_worth worth;
    })
    candidates;
};

/* A file, or a folder; nothing is read until a search needs it. */
void search_add(struct search *search, const char *path, bool deep);

struct match {
    struct object *code;    /* NULL if there is no match */
    struct object *symbols; /* the same, or its separate debug file */
    uint64_t bias;          /* link address = image address + bias */
};

struct match search_image(struct search *search, const struct image_record *record);

/* The file with the same build id that has more to tell, or `object` itself. */
struct object *search_debug_file(struct search *search, struct object *object);

void search_free(struct search *search);

#endif
