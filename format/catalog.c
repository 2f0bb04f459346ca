#include "format/catalog.h"

enum {
    RETIRED = 1,
    EXTENSION_TOPIC = 0x100
};

/* Records about the same thing replace each other. */
struct topic {
    uint32_t kind; /* a record type, EXTENSION_TOPIC plus an extension's kind, or 0 for none */
    uint64_t key;
    bool stands; /* else the record only ends that thing */
};

static uint64_t field(const struct pmclog_header *record, size_t offset, size_t size)
{
    uint64_t value = 0;

    if (offset + size <= record->length)
        __builtin_memcpy(&value, (const uint8_t *)record + offset, size);
    return value;
}

static struct topic extension_topic(const struct pmclog_header *record)
{
    const struct extension_header *extension = extension_of(record);
    const uint32_t kind = extension ? extension->kind : 0;
    const size_t key_size = kind == EXTENSION_EVENT ? 4 : kind == EXTENSION_PERIOD ? 6 : 0;

    if (!kind || kind > EXTENSION_IMAGE)
        return (struct topic){0};
    return (struct topic){EXTENSION_TOPIC + kind, field(record, sizeof *extension, key_size), true};
}

static struct topic topic_of(const struct pmclog_header *record)
{
    const uint64_t id = field(record, sizeof *record, 4);

    switch (record->type) {
    case PMCLOG_INITIALIZE:
        return (struct topic){record->type, 0, true};
    case PMCLOG_ALLOCATE:
    case PMCLOG_ALLOCATE_NAMED:
    case PMCLOG_THREAD_CREATE:
    case PMCLOG_PROCESS_CREATE:
        return (struct topic){record->type, id, true};
    case PMCLOG_MAP_IN:
        return (struct topic){record->type, field(record, offsetof(struct pmclog_map_in, start), 8),
                              id == (uint32_t)PMCLOG_KERNEL_PID};
    case PMCLOG_THREAD_EXIT:
        return (struct topic){PMCLOG_THREAD_CREATE, id, false};
    case PMCLOG_SYSTEM_EXIT:
        return (struct topic){PMCLOG_PROCESS_CREATE, id, false};
    default:
        return extension_topic(record);
    }
}

bool record_remaps(const struct pmclog_header *record, uint64_t *start, uint64_t *end)
{
    const struct image_record *image = image_of_record(record);
    const struct pmclog_map_out *map_out = (const struct pmclog_map_out *)record;

    if (!image && (record->type != PMCLOG_MAP_OUT || map_out->pid != PMCLOG_KERNEL_PID))
        return false;
    *start = image ? image->base : map_out->start;
    *end = image ? image->base + image->size : map_out->end;
    return true;
}

const struct pmclog_header *catalog_next(const struct catalog *catalog, uint32_t *offset)
{
    while (*offset < catalog->used) {
        const struct pmclog_header *record = (const void *)(catalog->bytes + *offset);

        *offset += record->length;
        if (record->spare != RETIRED)
            return record;
    }
    return NULL;
}

static bool covers(const struct pmclog_header *record, uint64_t start, uint64_t end)
{
    const struct image_record *image = image_of_record(record);

    return image && image->base < end && start < image->base + image->size;
}

const struct pmclog_header *catalog_find_image(const struct catalog *catalog, uint64_t start,
                                               uint64_t end)
{
    const struct pmclog_header *record;

    for (uint32_t at = 0; (record = catalog_next(catalog, &at)) && !covers(record, start, end);)
        continue;
    return record;
}

bool catalog_holds(const struct catalog *catalog, const struct pmclog_header *record)
{
    const struct pmclog_header *kept;

    for (uint32_t at = 0; (kept = catalog_next(catalog, &at));) {
        if (kept->type == record->type && kept->length == record->length &&
            !__builtin_memcmp(kept + 1, record + 1, record->length - sizeof *record))
            return true;
    }
    return false;
}

static void retire_replaced(struct catalog *catalog, const struct pmclog_header *record,
                            struct topic topic)
{
    uint64_t start, end;
    const bool remaps = record_remaps(record, &start, &end);
    const struct pmclog_header *kept;

    for (uint32_t at = 0; (remaps || topic.kind) && (kept = catalog_next(catalog, &at));) {
        const struct topic old = remaps ? topic : topic_of(kept);

        if (remaps ? covers(kept, start, end) : old.kind == topic.kind && old.key == topic.key)
            ((struct pmclog_header *)kept)->spare = RETIRED;
    }
}

void catalog_compact(struct catalog *catalog)
{
    const struct pmclog_header *record;
    const uint32_t used = catalog->used, waiting = used - catalog->sent;
    uint32_t kept = 0;

    catalog->used = catalog->sent;
    for (uint32_t at = 0; (record = catalog_next(catalog, &at));) {
        const uint32_t length = record->length;

        if (kept + length != at)
            __builtin_memmove(catalog->bytes + kept, record, length);
        kept += length;
    }
    __builtin_memmove(catalog->bytes + kept, catalog->bytes + catalog->sent, waiting);
    catalog->sent = kept;
    catalog->used = kept + waiting;
}

static bool append(struct catalog *catalog, const struct pmclog_header *record, bool stands)
{
    if (catalog->capacity - catalog->used < record->length)
        catalog_compact(catalog);
    if (catalog->capacity - catalog->used < record->length)
        return false;

    struct pmclog_header *copy = (void *)(catalog->bytes + catalog->used);

    __builtin_memcpy(copy, record, record->length);
    copy->spare = stands ? 0 : RETIRED;
    catalog->used += record->length;
    return true;
}

bool catalog_queue(struct catalog *catalog, const struct pmclog_header *record)
{
    const struct topic topic = topic_of(record);

    retire_replaced(catalog, record, topic);
    return append(catalog, record, topic.stands);
}

bool catalog_update(struct catalog *catalog, const struct pmclog_header *record)
{
    const struct topic topic = topic_of(record);

    retire_replaced(catalog, record, topic);

    const bool kept = !topic.stands || append(catalog, record, true);

    catalog->sent = catalog->used;
    return kept;
}
