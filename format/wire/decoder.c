#include "format/wire/decoder.h"

void decoder_init(struct decoder *decoder, decoder_output *output, void *context)
{
    decoder->output = output;
    decoder->context = context;
    decoder->catalog = (struct catalog){.bytes = decoder->catalog_bytes,
                                        .capacity = sizeof decoder->catalog_bytes};
}

static void report_loss(struct decoder *decoder, uint64_t *count, enum pmclog_loss_reason reason)
{
    if (!*count || !decoder->initialized)
        return;

    const struct pmclog_drop drop = {
        pmclog_make_header(PMCLOG_DROP, sizeof drop, decoder->header.time), PMCLOG_NO_PMC, 0,
        reason, *count > UINT32_MAX ? UINT32_MAX : (uint32_t)*count};

    *count = 0;
    decoder->output(decoder->context, &drop.header);
}

static void report_losses(struct decoder *decoder)
{
    report_loss(decoder, &decoder->missed, PMCLOG_LOSS_BEFORE_JOIN);
    report_loss(decoder, &decoder->lost, PMCLOG_LOSS_LINK);
}

static void pass_on(struct decoder *decoder, const struct pmclog_header *record)
{
    const struct extension_header *extension = extension_of(record);
    struct image_record image;

    decoder->initialized |= record->type == PMCLOG_INITIALIZE;
    if (!decoder->initialized || catalog_holds(&decoder->catalog, record))
        return;
    if (record->type == PMCLOG_CLOSE) {
        report_losses(decoder);
        decoder->closed = true;
    }
    if (extension && extension->kind == EXTENSION_IMAGE &&
        image_record_parse(&image, extension + 1, extension->payload_length)) {
        uint8_t map_in[IMAGE_MAP_IN_MAX];

        image_record_map_in(&image, record->tsc, map_in);
        decoder->output(decoder->context, (const struct pmclog_header *)map_in);
    }
    catalog_update(&decoder->catalog, record);
    decoder->output(decoder->context, record);
}

/* The sender knows of no image here, so one that we know of is gone: its map-out was lost. */
static void unmap(struct decoder *decoder, uint64_t address)
{
    const struct pmclog_header *stale = catalog_find_image(&decoder->catalog, address, address + 1);

    if (!stale)
        return;

    const struct image_record *image = image_of_record(stale);
    const struct pmclog_map_out map_out = {
        pmclog_make_header(PMCLOG_MAP_OUT, sizeof map_out, decoder->header.time), PMCLOG_KERNEL_PID,
        0, image->base, image->base + image->size};

    pass_on(decoder, &map_out.header);
}

/* Returns the new entry's id. What it takes from an entry that was lost is not known either. */
static uint32_t add_entry(struct decoder *decoder, uint32_t parent_id, uint32_t near_id,
                          uint64_t difference)
{
    const struct decoder_entry *near = &decoder->entries[near_id],
                               *parent = &decoder->entries[parent_id];
    const struct decoder_entry entry = {
        .address = near->address + unzigzag(difference),
        .parent = (uint16_t)parent_id,
        .depth = (uint16_t)(parent->depth + 1),
        .has_address = near->has_address,
        .has_stack = near->has_address && parent->has_stack && parent->depth < PMCLOG_MAX_FRAMES,
        .has_image = near->has_image,
    };

    if (entry.has_address && !entry.has_image)
        unmap(decoder, entry.address);
    decoder->entries[decoder->header.next_id] = entry;
    return decoder->header.next_id++;
}

static bool get_new_entries(struct decoder *decoder, struct frame_reader *reader, uint32_t *id)
{
    const uint64_t last = frame_get_number(reader, CODEC_COUNT_BITS);
    uint32_t reference = *id;

    if (last >= PMCLOG_MAX_FRAMES || decoder->header.next_id + last >= CODEC_MAX_ENTRIES)
        return false;
    for (uint64_t i = 0; i <= last; i++) {
        const uint64_t form = frame_get(reader, 2);

        reference = form & 1 ? codec_get_id(reader, &decoder->header) : reference + 1;
        if (reference >= decoder->header.next_id)
            return false;
        *id = add_entry(decoder, *id, reference,
                        form & 2 ? frame_get_number(reader, CODEC_OFFSET_BITS) : 0);
    }
    return true;
}

/* Gives the id of a sample's stack, which a known one has already. False if the item is malformed.
 */
static bool get_stack(struct decoder *decoder, struct frame_reader *reader, enum codec_item item,
                      uint32_t *id)
{
    if (item != ITEM_KNOWN_STACK)
        *id = codec_get_id(reader, &decoder->header);
    if (*id >= decoder->header.next_id)
        return false;
    if (item == ITEM_NEW_STACK)
        return get_new_entries(decoder, reader, id);
    if (item == ITEM_SIBLING) {
        if (decoder->header.next_id == CODEC_MAX_ENTRIES)
            return false;
        *id = add_entry(decoder, decoder->entries[*id].parent, *id,
                        frame_get_number(reader, CODEC_SIBLING_BITS));
    }
    return true;
}

static bool is_declared(const struct decoder *decoder, uint32_t pmcid)
{
    const struct pmclog_header *record;

    for (uint32_t at = 0; (record = catalog_next(&decoder->catalog, &at));) {
        const struct extension_event *event =
            extension_payload(record, EXTENSION_EVENT, sizeof *event);
        const bool allocates =
            record->type == PMCLOG_ALLOCATE || record->type == PMCLOG_ALLOCATE_NAMED;

        /* The agent's counters also need the record that gives their period. */
        if (allocates && ((const struct pmclog_allocate *)record)->pmcid == pmcid &&
            pmcid >> 8 != event_pmcid(0) >> 8)
            return true;
        if (event && event->pmcid == pmcid)
            return true;
    }
    return false;
}

static bool get_sample(struct decoder *decoder, struct frame_reader *reader, enum codec_item item,
                       uint32_t id, const uint32_t context[CONTEXT_FIELDS])
{
    struct pmclog_callchain *sample = (struct pmclog_callchain *)decoder->record;

    if (!get_stack(decoder, reader, item, &id) || reader->overrun)
        return false;
    decoder->header.samples++;
    decoder->header.time += decoder->header.step;
    codec_apply_context(sample, context);
    if (!decoder->entries[id].has_stack || !is_declared(decoder, sample->pmcid)) {
        ++*(decoder->initialized ? &decoder->lost : &decoder->missed);
        return true;
    }

    const uint32_t depth = decoder->entries[id].depth;

    sample->header = pmclog_make_header(PMCLOG_CALLCHAIN, sizeof *sample + depth * sizeof(uint64_t),
                                        decoder->header.time);
    for (uint32_t level = 0; level < depth; level++, id = decoder->entries[id].parent)
        sample->frames[level] = decoder->entries[id].address;
    decoder->output(decoder->context, &sample->header);
    return true;
}

static bool get_record(struct decoder *decoder, struct frame_reader *reader, bool is_entry)
{
    struct pmclog_header *record = (struct pmclog_header *)decoder->record;

    if (!record_get(reader, &decoder->header, &decoder->history, record))
        return false;
    pass_on(decoder, record);
    if (!is_entry)
        return true;

    const struct image_record *image = image_of_record(record);

    if (!image || decoder->header.next_id == CODEC_MAX_ENTRIES)
        return false;
    decoder->entries[decoder->header.next_id++] = (struct decoder_entry){
        .address = image->base, .has_address = decoder->initialized, .has_image = true};
    return true;
}

static void get_context(struct frame_reader *reader, uint32_t context[CONTEXT_FIELDS])
{
    const uint64_t changed = frame_get(reader, CONTEXT_FIELDS);

    for (unsigned i = 0; i < CONTEXT_FIELDS; i++)
        context[i] ^= changed >> i & 1 ? (uint32_t)frame_get_number(reader, 2) : 0;
}

/* Accounts for the frames that were missed. False for the second copy of a frame. */
static bool catch_up(struct decoder *decoder, const struct codec_header *header)
{
    struct codec_header *before = &decoder->header;
    const bool same = decoder->in_session && header->session == before->session;

    if (same && header->frame == before->frame)
        return false;
    if (!same || header->frame < before->frame || header->samples < before->samples) {
        report_losses(decoder);
        decoder->in_session = true;
        decoder->initialized = decoder->closed = false;
        decoder->lost = decoder->missed = 0;
        decoder->catalog.used = decoder->catalog.sent = 0;
        decoder->in_step = false;
        *before = (struct codec_header){0};
    }
    decoder->in_step =
        header->begins_epoch || (decoder->in_step && header->frame == before->frame + 1);
    *(decoder->initialized ? &decoder->lost : &decoder->missed) +=
        header->samples - before->samples;
    for (uint32_t id = header->epoch == before->epoch ? before->next_id : 0; id < header->next_id;
         id++)
        decoder->entries[id] = (struct decoder_entry){0};
    decoder->entries[0] = (struct decoder_entry){.has_address = true, .has_stack = true};
    *before = *header;
    return true;
}

bool decoder_add_frame(struct decoder *decoder, enum frame_kind kind, struct frame_reader *reader)
{
    uint32_t context[CONTEXT_FIELDS] = {0};
    struct codec_header header;
    enum codec_item item;
    uint32_t id = 0;
    bool sound = true;

    codec_get_header(reader, kind, &header);
    if (reader->overrun || !header.next_id || header.next_id > CODEC_MAX_ENTRIES)
        return false;
    if (!catch_up(decoder, &header))
        return true;
    decoder->history = (struct record_history){0};
    while (sound && !decoder->closed &&
           (item = codec_get_item(reader, &decoder->header, &id)) != ITEM_END) {
        if (item == ITEM_CONTEXT)
            get_context(reader, context);
        else if (item == ITEM_TIME)
            decoder->header.time += unzigzag(frame_get_number(reader, 9)) << CODEC_TIME_SHIFT;
        else if (item == ITEM_RECORD || item == ITEM_IMAGE)
            sound = get_record(decoder, reader, item == ITEM_IMAGE);
        else
            sound = get_sample(decoder, reader, item, id, context);
        sound &= !reader->overrun;
    }
    report_losses(decoder);
    decoder->in_step &= sound;
    decoder->owes_receipt =
        header.wish == RECEIPT_NOW || (header.wish == RECEIPT_IF_OUT_OF_STEP && !decoder->in_step);
    return sound;
}

bool decoder_take_receipt(struct decoder *decoder, uint8_t bytes[RECEIPT_BYTES])
{
    if (!decoder->owes_receipt)
        return false;
    decoder->owes_receipt = false;
    codec_write_receipt(bytes, (struct receipt){decoder->header.session,
                                                (uint8_t)decoder->header.epoch, decoder->in_step});
    return true;
}
