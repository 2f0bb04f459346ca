#include "format/wire/encoder.h"

enum {
    FRAME_FULL_BYTES = 400,       /* a frame ends with the item that passes this */
    CLEAN_FRAME_FULL_BYTES = 800, /* or this, on a line that has lost nothing */
    SAMPLES_FOR_A_STEP = 8,
    REPEAT_BUDGET_BYTES = 2048,
    ENTRY_BYTES = sizeof(struct encoder_entry) + 3 * sizeof(uint16_t),
};

/* The hints for an address: the last entries within so many of its low bits. */
enum {
    HINTS = 5,
    HINTS_OF_ANY_PARENT = 2 /* the first ones; the others are for entries with the same parent */
};

static const uint8_t hint_shifts[HINTS] = {0, 9, 4, 7, 12};

void encoder_init(struct encoder *encoder, void *memory, size_t size, uint32_t baud)
{
    const size_t room = size - FRAME_MAX_BYTES;
    uint32_t capacity = 1024;

    while (capacity < CODEC_MAX_ENTRIES && capacity * 2 * ENTRY_BYTES <= room - room / 4)
        capacity *= 2;
    __builtin_memset(encoder, 0, sizeof *encoder);
    encoder->baud = baud;
    term_set_rates(&encoder->term, baud, 0);
    encoder->epoch_is_over = true;
    encoder->capacity = capacity;
    encoder->entries = memory;
    encoder->by_path = (uint16_t *)(encoder->entries + capacity);
    encoder->hints = encoder->by_path + capacity;
    encoder->frame = (uint8_t *)(encoder->hints + 2 * capacity);
    encoder->catalog.bytes = encoder->frame + FRAME_MAX_BYTES;
    encoder->catalog.capacity = (uint32_t)(room - capacity * ENTRY_BYTES);
}

struct encoded encoder_flush(struct encoder *encoder)
{
    if (!encoder->frame_is_open)
        return (struct encoded){0};
    codec_put_item(&encoder->writer, &encoder->header, ITEM_END, 0);

    const uint32_t length = frame_end(&encoder->writer);

    encoder->frame_is_open = false;
    encoder->term.bytes += length;
    encoder->header.frame++;
    encoder->header.begins_epoch = false;
    return (struct encoded){encoder->frame, length, encoder->closing ? 2 : 1, false};
}

void encoder_hear(struct encoder *encoder, struct frame_reader *reader)
{
    struct receipt receipt;

    if (codec_get_receipt(reader, &receipt) && receipt.session == encoder->header.session &&
        receipt.epoch == (uint8_t)encoder->header.epoch)
        term_hear(&encoder->term, receipt.in_step, encoder->last_sample_time);
}

static enum receipt_wish receipt_wish(const struct encoder *encoder)
{
    if (!encoder->listens || encoder->closing)
        return RECEIPT_NEVER;
    return term_needs_receipt(&encoder->term, encoder->last_sample_time) ? RECEIPT_NOW
                                                                         : RECEIPT_IF_OUT_OF_STEP;
}

/* One more for each halving of the last frame's share of items that were not known stacks. */
static uint8_t best_lead_bits(const struct encoder *encoder)
{
    uint8_t bits = 1;

    while (bits < CODEC_MOST_LEAD_BITS && encoder->other_items << bits < encoder->known_items)
        bits++;
    return bits;
}

static struct frame_writer *open_frame(struct encoder *encoder)
{
    if (!encoder->frame_is_open) {
        encoder->header.wish = receipt_wish(encoder);
        encoder->header.lead_bits = encoder->header.begins_epoch ? 1 : best_lead_bits(encoder);
        frame_begin(&encoder->writer, encoder->frame, FRAME_RECORDS);
        codec_put_header(&encoder->writer, &encoder->header);
        __builtin_memset(encoder->context, 0, sizeof encoder->context);
        encoder->history = (struct record_history){0};
        encoder->known_items = encoder->other_items = 0;
        encoder->frame_step = encoder->header.step;
        encoder->frame_is_open = true;
    }
    return &encoder->writer;
}

static struct frame_writer *begin_item(struct encoder *encoder, enum codec_item item)
{
    codec_put_item(open_frame(encoder), &encoder->header, item, 0);
    encoder->other_items++;
    return &encoder->writer;
}

static void put_record(struct encoder *encoder, enum codec_item item,
                       const struct pmclog_header *record)
{
    record_put(begin_item(encoder, item), &encoder->header, &encoder->history, record);
}

static void begin_repeating(struct encoder *encoder, uint64_t now)
{
    encoder->repeating = true;
    encoder->repeat_time = now;
    encoder->repeat_offset = encoder->repeat_seen = 0;
    encoder->repeat_budget = REPEAT_BUDGET_BYTES;
}

static void begin_epoch(struct encoder *encoder, uint64_t now)
{
    encoder->entries[0] = (struct encoder_entry){0};
    encoder->header.epoch++;
    encoder->header.next_id = 1;
    encoder->header.begins_epoch = true;
    encoder->image_count = encoder->last_depth = 0;
    encoder->epoch_is_over = false;
    term_begin_epoch(&encoder->term, now);
    begin_repeating(encoder, now);
}

/* Images are repeated when a sample touches them. Many threads take turns over several epochs. */
static void repeat_next(struct encoder *encoder)
{
    const struct pmclog_header *record = catalog_next(&encoder->catalog, &encoder->repeat_offset);

    if (!record) {
        encoder->repeating = false;
        if (encoder->repeat_skip >= encoder->repeat_seen)
            encoder->repeat_skip = 0;
        return;
    }
    if (record->type >= PMCLOG_THREAD_CREATE) {
        if (encoder->repeat_seen++ < encoder->repeat_skip ||
            encoder->repeat_budget < record->length)
            return;
        encoder->repeat_budget -= record->length;
        encoder->repeat_skip++;
    }
    if (!image_of_record(record))
        put_record(encoder, ITEM_RECORD, record);
}

static uint32_t hash(uint32_t parent, uint64_t address)
{
    return (uint32_t)((address ^ (uint64_t)parent << 33) * UINT64_C(0x9E3779B97F4A7C15) >> 40);
}

static uint16_t *bucket_of(const struct encoder *encoder, uint32_t parent, uint64_t address)
{
    return &encoder->by_path[hash(parent, address) & (encoder->capacity - 1)];
}

/* Empties the bucket first, if its id is left from an earlier epoch. */
static uint16_t *path_bucket(const struct encoder *encoder, uint32_t parent, uint64_t address)
{
    uint16_t *bucket = bucket_of(encoder, parent, address);
    const struct encoder_entry *first =
        &encoder->entries[*bucket < encoder->header.next_id ? *bucket : 0];

    if (first == encoder->entries || first->image == *bucket ||
        bucket_of(encoder, first->parent, first->address) != bucket)
        *bucket = 0;
    return bucket;
}

static uint16_t *hint(const struct encoder *encoder, const struct encoder_entry *entry,
                      unsigned index)
{
    const uint32_t parent = index < HINTS_OF_ANY_PARENT ? 0 : entry->parent;

    return &encoder->hints[hash(parent, entry->address >> hint_shifts[index]) &
                           (2 * encoder->capacity - 1)];
}

/* Fills `last_path` with the ids of the known outer frames, and returns how many there are. */
static uint32_t match(struct encoder *encoder, const struct pmclog_callchain *sample,
                      uint32_t depth)
{
    const struct encoder_entry *entries = encoder->entries;
    uint32_t known = 0;

    while (known < depth && known < encoder->last_depth &&
           entries[encoder->last_path[known]].address == sample->frames[depth - 1 - known])
        known++;
    for (; known < depth; known++) {
        const uint16_t parent = known ? encoder->last_path[known - 1] : 0;
        const uint64_t address = sample->frames[depth - 1 - known];
        uint16_t id = *path_bucket(encoder, parent, address);

        while (id && (entries[id].address != address || entries[id].parent != parent))
            id = entries[id].next;
        if (!id)
            break;
        encoder->last_path[known] = id;
    }
    return encoder->last_depth = known;
}

static const struct encoder_image *touched_image(const struct encoder *encoder, uint64_t start,
                                                 uint64_t end)
{
    for (uint32_t i = 0; i < encoder->image_count; i++) {
        if (start < encoder->images[i].end && encoder->images[i].start < end)
            return &encoder->images[i];
    }
    return NULL;
}

/* Returns whether the sample must wait. A stack is useless to a reader who missed its image. */
static bool define_image(struct encoder *encoder, uint64_t address)
{
    if (touched_image(encoder, address, address + 1))
        return false;

    const struct pmclog_header *record =
        catalog_find_image(&encoder->catalog, address, address + 1);

    if (!record)
        return false;
    if (encoder->image_count == ENCODER_IMAGES) {
        /* A new epoch makes room, unless this one stack runs through more images than that. */
        encoder->epoch_is_over = encoder->header.next_id > ENCODER_IMAGES + 1;
        return encoder->epoch_is_over;
    }

    const struct image_record *image = image_of_record(record);

    put_record(encoder, ITEM_IMAGE, record);

    const uint16_t id = (uint16_t)encoder->header.next_id++;

    encoder->entries[id] = (struct encoder_entry){.address = image->base, .image = id};
    encoder->images[encoder->image_count++] =
        (struct encoder_image){image->base, image->base + image->size, id};
    return true;
}

/* Writes an address as a difference from an entry in the same image, and returns that entry. */
static uint32_t put_address(struct encoder *encoder, const struct encoder_entry *entry,
                            uint32_t reference)
{
    const unsigned id_bits = codec_id_bits(encoder->header.next_id);
    const uint32_t candidates[] = {
        reference + 1,
        *hint(encoder, entry, 0),
        *hint(encoder, entry, 1),
        encoder->header.next_id - 1,
        entry->image,
    };
    uint32_t best = 0;
    unsigned least = UINT32_MAX;

    for (size_t i = 0; i < sizeof candidates / sizeof *candidates; i++) {
        const uint32_t id = candidates[i];

        if (id >= encoder->header.next_id || encoder->entries[id].image != entry->image)
            continue;

        const uint64_t difference = zigzag(entry->address - encoder->entries[id].address);
        const unsigned bits = (id == reference + 1 ? 0 : id_bits) +
                              (difference ? frame_number_bits(difference, CODEC_OFFSET_BITS) : 0);

        if (bits < least) {
            least = bits;
            best = id;
        }
    }

    const uint64_t difference = zigzag(entry->address - encoder->entries[best].address);

    frame_put(&encoder->writer, (best != reference + 1) | (unsigned)(difference != 0) << 1, 2);
    if (best != reference + 1)
        codec_put_id(&encoder->writer, &encoder->header, best);
    if (difference)
        frame_put_number(&encoder->writer, difference, CODEC_OFFSET_BITS);
    return best;
}

/* The entry that the frame at `level` from the root would get. The frames above it have theirs. */
static struct encoder_entry new_entry(const struct encoder *encoder, uint32_t level,
                                      uint64_t address)
{
    const struct encoder_image *image = touched_image(encoder, address, address + 1);

    return (struct encoder_entry){.address = address,
                                  .parent = level ? encoder->last_path[level - 1] : 0,
                                  .image = image ? image->id : 0};
}

static void add_entry(struct encoder *encoder, struct encoder_entry *entry)
{
    uint16_t *bucket = path_bucket(encoder, entry->parent, entry->address);
    const uint16_t id = (uint16_t)encoder->header.next_id++;

    entry->next = *bucket;
    encoder->entries[id] = *entry;
    *bucket = encoder->last_path[encoder->last_depth++] = id;
    for (unsigned i = 0; i < HINTS; i++)
        *hint(encoder, entry, i) = id;
}

/* Writes a new leaf by way of a near one with the same parent. False if none is known. */
static bool put_sibling(struct encoder *encoder, uint64_t address)
{
    struct encoder_entry entry = new_entry(encoder, encoder->last_depth, address);

    for (unsigned i = HINTS_OF_ANY_PARENT; i < HINTS; i++) {
        const uint16_t id = *hint(encoder, &entry, i);

        if (!id || id >= encoder->header.next_id)
            continue;

        const struct encoder_entry *sibling = &encoder->entries[id];

        if (sibling->parent == entry.parent && sibling->image == entry.image) {
            codec_put_id(begin_item(encoder, ITEM_SIBLING), &encoder->header, id);
            frame_put_number(&encoder->writer, zigzag(address - sibling->address),
                             CODEC_SIBLING_BITS);
            add_entry(encoder, &entry);
            return true;
        }
    }
    return false;
}

static void put_stack(struct encoder *encoder, const struct pmclog_callchain *sample,
                      uint32_t depth)
{
    const uint32_t known = encoder->last_depth;
    uint32_t reference = known ? encoder->last_path[known - 1] : 0;

    if (known == depth) {
        codec_put_item(open_frame(encoder), &encoder->header, ITEM_KNOWN_STACK, reference);
        encoder->known_items++;
        return;
    }
    if (known + 1 == depth && put_sibling(encoder, sample->frames[0]))
        return;
    codec_put_id(begin_item(encoder, ITEM_NEW_STACK), &encoder->header, reference);
    frame_put_number(&encoder->writer, depth - known - 1, CODEC_COUNT_BITS);
    for (uint32_t level = known; level < depth; level++) {
        struct encoder_entry entry = new_entry(encoder, level, sample->frames[depth - 1 - level]);

        reference = put_address(encoder, &entry, reference);
        add_entry(encoder, &entry);
    }
}

static void put_context(struct encoder *encoder, const struct pmclog_callchain *sample)
{
    static const uint32_t none[CONTEXT_FIELDS];
    const uint32_t *before = encoder->frame_is_open ? encoder->context : none;
    uint32_t context[CONTEXT_FIELDS], changed = 0;

    codec_context_of(sample, context);
    for (unsigned i = 0; i < CONTEXT_FIELDS; i++)
        changed |= (unsigned)(context[i] != before[i]) << i;
    if (!changed)
        return;

    struct frame_writer *writer = begin_item(encoder, ITEM_CONTEXT);

    frame_put(writer, changed, CONTEXT_FIELDS);
    for (unsigned i = 0; i < CONTEXT_FIELDS; i++) {
        if (changed >> i & 1)
            frame_put_number(writer, context[i] ^ encoder->context[i], 2);
        encoder->context[i] = context[i];
    }
}

/* Samples are taken to be evenly spaced, until one is more than two steps off. */
static void put_time(struct encoder *encoder, uint64_t now)
{
    struct codec_header *header = &encoder->header;
    const uint64_t step = encoder->frame_is_open ? encoder->frame_step : header->step;
    const uint64_t error = now - (header->time + step);

    if (error + 2 * step > 4 * step) {
        const uint64_t units = (uint64_t)((int64_t)error >> CODEC_TIME_SHIFT);

        frame_put_number(begin_item(encoder, ITEM_TIME), zigzag(units), 9);
        header->time += units << CODEC_TIME_SHIFT;
    }
}

static void learn_step(struct encoder *encoder, uint64_t now)
{
    struct codec_header *header = &encoder->header;
    const int64_t gap = (int64_t)(now - encoder->last_sample_time);
    const int64_t weight = header->samples < 128 ? (int64_t)header->samples : 128;

    if (weight && gap >= 0 && gap < INT64_C(1) << 40)
        header->step = (uint64_t)((int64_t)header->step + (gap - (int64_t)header->step) / weight);
    encoder->last_sample_time = now;
}

static bool epoch_must_end(const struct encoder *encoder, uint64_t now, uint32_t depth)
{
    return encoder->epoch_is_over || term_is_over(&encoder->term, now) ||
           encoder->header.next_id + depth + ENCODER_IMAGES - encoder->image_count >
               encoder->capacity;
}

/* Writes at most one long item. Returns whether that was the sample. */
static bool add_sample(struct encoder *encoder, const struct pmclog_callchain *sample)
{
    const uint32_t depth = (uint32_t)pmclog_frame_count(sample);

    /* The turns go on however long the epoch lasts. */
    if (encoder->repeat_skip && !encoder->repeating && encoder->term.ticks &&
        (int64_t)(sample->header.tsc - encoder->repeat_time) > (int64_t)encoder->term.ticks)
        begin_repeating(encoder, sample->header.tsc);
    if (encoder->repeating) {
        repeat_next(encoder);
        return false;
    }
    for (uint32_t level = match(encoder, sample, depth); level < depth; level++) {
        if (define_image(encoder, sample->frames[depth - 1 - level]))
            return false;
    }
    put_context(encoder, sample);
    put_time(encoder, sample->header.tsc);
    put_stack(encoder, sample, depth);
    encoder->header.time += encoder->frame_step;
    learn_step(encoder, sample->header.tsc);
    encoder->header.samples++;
    return true;
}

static void begin_session(struct encoder *encoder, const struct pmclog_initialize *record)
{
    const uint64_t unique =
        record->header.tsc ^ (uint64_t)record->seconds << 20 ^ encoder->header.session;

    encoder->header =
        (struct codec_header){.session = (uint32_t)(unique * UINT64_C(0x9E3779B97F4A7C15) >> 40),
                              .time = record->header.tsc};
    encoder->catalog.used = encoder->catalog.sent = 0;
    encoder->last_sample_time = record->header.tsc;
    term_set_rates(&encoder->term, encoder->baud, record->tsc_hz);
    encoder->closing = encoder->from_agent = false;
    begin_epoch(encoder, record->header.tsc);
    encoder->repeating = false;
}

static void add_record(struct encoder *encoder, const struct pmclog_header *record)
{
    uint64_t start, end;

    /* The decoder makes these again from the image records. */
    if (record->type == PMCLOG_MAP_IN && encoder->from_agent)
        return;
    encoder->from_agent |= extension_payload(record, EXTENSION_WRITER, 0) != NULL;
    encoder->closing |=
        record->type == PMCLOG_CLOSE || extension_payload(record, EXTENSION_TOTALS, 0);
    if (record_remaps(record, &start, &end) && touched_image(encoder, start, end))
        encoder->epoch_is_over = true;
    encoder->repeating = false; /* the update may move the records */
    catalog_update(&encoder->catalog, record);
    put_record(encoder, ITEM_RECORD, record);
}

struct encoded encoder_add(struct encoder *encoder, const struct pmclog_header *record)
{
    const struct pmclog_callchain *sample = (const struct pmclog_callchain *)record;
    const bool is_sample = record->type == PMCLOG_CALLCHAIN && record->length % 8 == 0;
    const bool new_epoch =
        is_sample && epoch_must_end(encoder, record->tsc, (uint32_t)pmclog_frame_count(sample));
    const bool may_not_fit =
        encoder->writer.length >= FRAME_FULL_BYTES && record->length > PMCLOG_MAX_RECORD / 2;
    bool taken = true;

    if (encoder->frame_is_open && (new_epoch || may_not_fit || record->type == PMCLOG_INITIALIZE))
        return encoder_flush(encoder);
    if (record->type == PMCLOG_INITIALIZE)
        begin_session(encoder, (const struct pmclog_initialize *)record);
    if (new_epoch)
        begin_epoch(encoder, record->tsc);
    if (is_sample)
        taken = add_sample(encoder, sample);
    else
        add_record(encoder, record);

    struct encoded result = {0};
    const uint32_t full =
        encoder->term.reader == READER_IN_STEP ? CLEAN_FRAME_FULL_BYTES : FRAME_FULL_BYTES;

    /* The step changes only between frames, and until it is known each sample needs its time. */
    if (encoder->writer.length >= full || record->type == PMCLOG_CLOSE ||
        (is_sample && taken && encoder->header.samples == SAMPLES_FOR_A_STEP))
        result = encoder_flush(encoder);
    result.taken = taken;
    return result;
}
