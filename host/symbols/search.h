/* Finds the file whose code is that of an image. Names only decide whom to warn about. */
#ifndef HOST_SYMBOLS_SEARCH_H
#define HOST_SYMBOLS_SEARCH_H

#include "host/symbols/object.h"

struct search {
    struct intern *names;
    bool quiet;
    ARRAY(struct search_place {
        char *path;
        bool deep;
    })
    places;
    size_t places_read;
    struct intern paths; /* each file is a candidate once */
    ARRAY(struct candidate {
        const char *path, *build_id;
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
