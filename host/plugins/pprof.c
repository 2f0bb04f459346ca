/* Google's profile.proto, gzipped. Its ids are ours plus 1. */
#include <zlib.h>

#include "host/report/amount.h"
#include "host/report/facts.h"
#include "host/report/places.h"
#include "host/report/selection.h"
#include "host/util/escape.h"
#include "host/util/intern.h"
#include "host/util/map.h"
#include "host/util/memory.h"

enum profile_field {
    SAMPLE_TYPE = 1,
    SAMPLE = 2,
    MAPPING = 3,
    LOCATION = 4,
    FUNCTION = 5,
    STRING = 6,
    START_TIME = 9,
    DURATION = 10,
    COMMENT = 13,
    DEFAULT_SAMPLE_TYPE = 14,
};

struct encoder {
    const struct profile *profile;
    struct output body, message, inner;
    struct intern strings;
    struct map functions; /* by function and file */
};

static void put_varint(struct output *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        output_char(out, (char)(value | 0x80));
    output_char(out, (char)value);
}

static void put_number(struct output *out, unsigned field, uint64_t value)
{
    put_varint(out, field << 3);
    put_varint(out, value);
}

/* Empties `message`. */
static void put_message(struct output *out, unsigned field, struct output *message)
{
    put_varint(out, field << 3 | 2);
    put_varint(out, message->used);
    output_bytes(out, message->buffer, message->used);
    message->used = 0;
}

static uint64_t string_id(struct encoder *encoder, const char *text)
{
    char *safe = escape_copy(text ? text : "", ESCAPE_TEXT);
    uint32_t id = intern_string(&encoder->strings, safe);

    free(safe);
    return id;
}

static void put_sample_type(struct encoder *encoder, const char *name, const char *unit)
{
    put_number(&encoder->message, 1, string_id(encoder, name));
    put_number(&encoder->message, 2, string_id(encoder, unit));
    put_message(&encoder->body, SAMPLE_TYPE, &encoder->message);
}

static void put_label(struct encoder *encoder, const char *key, const char *text)
{
    put_number(&encoder->inner, 1, string_id(encoder, key));
    put_number(&encoder->inner, 2, string_id(encoder, text));
    put_message(&encoder->message, 3, &encoder->inner);
}

/* The labels of each CPU and thread are encoded once. */
static void put_labels(struct encoder *encoder, const struct profile_stack *stack,
                       struct map *known, struct intern *encoded)
{
    const struct profile_thread *thread = &encoder->profile->threads[stack->thread];
    uint64_t *id = map_slot(known, map_pair(stack->thread, stack->cpu));
    size_t start = encoder->message.used;

    if (*id && *id <= encoded->count) {
        output_bytes(&encoder->message, encoded->items[*id - 1].bytes,
                     encoded->items[*id - 1].size);
        return;
    }

    char *cpu = xasprintf("%u", stack->cpu), *tid = xasprintf("%u", thread->tid);

    put_label(encoder, "cpu", cpu);
    if (thread->name || thread->tid)
        put_label(encoder, "thread", thread->name ? thread->name : tid);
    if (thread->process_name)
        put_label(encoder, "process", thread->process_name);
    *id = intern_bytes(encoded, encoder->message.buffer + start, encoder->message.used - start) + 1;
    free(cpu);
    free(tid);
}

static void put_samples(struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    struct intern labels = {0};
    struct map known = {0};

    for (size_t i = 0; i < profile->stack_count; i++) {
        const struct profile_stack *stack = profile->stacks[i];

        for (size_t level = 0; level < stack->depth; level++)
            put_varint(&encoder->inner, stack->locations[level] + 1);
        if (stack->flags & PROFILE_STACK_CUT)
            put_varint(&encoder->inner, profile->location_count + 1);
        put_message(&encoder->message, 1, &encoder->inner);
        put_varint(&encoder->inner, stack->count.samples);
        for (size_t event = 0; event < profile->event_count; event++)
            put_varint(&encoder->inner, event == stack->event ? stack->count.cost : 0);
        put_message(&encoder->message, 2, &encoder->inner);
        put_labels(encoder, stack, &known, &labels);
        put_message(&encoder->body, SAMPLE, &encoder->message);
    }
    map_free(&known);
    intern_free(&labels);
}

static uint64_t function_id(struct encoder *encoder, const struct profile_frame *frame)
{
    uint64_t file = string_id(encoder, frame->file);
    uint64_t *id = map_slot(&encoder->functions, map_pair(frame->function, (uint32_t)file));

    if (!*id) {
        struct output function = {0};

        *id = encoder->functions.count;
        put_number(&function, 1, *id);
        put_number(&function, 2,
                   string_id(encoder, encoder->profile->functions[frame->function].name));
        put_number(&function, 4, file);
        put_message(&encoder->body, FUNCTION, &function);
        output_close(&function);
    }
    return *id;
}

static void put_locations(struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    const struct profile_frame cut = {.function = PROFILE_CUT};

    for (uint32_t id = 0; id <= profile->location_count; id++) {
        size_t count = 1;
        const struct profile_frame *frames =
            id < profile->location_count ? profile_frames(profile, id, &count) : &cut;

        put_number(&encoder->message, 1, id + 1);
        if (frames != &cut) {
            put_number(&encoder->message, 2, profile->locations[id].image + 1);
            put_number(&encoder->message, 3, location_address(profile, id));
        }
        for (size_t level = 0; level < count; level++) {
            put_number(&encoder->inner, 1, function_id(encoder, &frames[level]));
            put_number(&encoder->inner, 2, frames[level].line);
            put_message(&encoder->message, 4, &encoder->inner);
        }
        put_message(&encoder->body, LOCATION, &encoder->message);
    }
}

static void put_mappings(struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;

    for (uint32_t id = 0; id < profile->image_count; id++) {
        put_number(&encoder->message, 1, id + 1);
        put_number(&encoder->message, 2, link_address(profile, id, profile->images[id].code_start));
        put_number(&encoder->message, 3, link_address(profile, id, profile->images[id].code_end));
        put_number(&encoder->message, 5, string_id(encoder, profile->images[id].name));
        for (unsigned field = 7; field <= 10; field++)
            put_number(&encoder->message, field,
                       true); /* it has its functions, files, lines and inlining */
        put_message(&encoder->body, MAPPING, &encoder->message);
    }
}

static bool write_gzipped(struct output *out, const struct output *plain)
{
    z_stream stream = {.next_in = (Bytef *)plain->buffer, .avail_in = (uInt)plain->used};
    uint8_t chunk[65536];
    int status =
        deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);

    while (status == Z_OK) {
        stream.next_out = chunk;
        stream.avail_out = sizeof(chunk);
        status = deflate(&stream, Z_FINISH);
        output_bytes(out, chunk, sizeof(chunk) - stream.avail_out);
    }
    deflateEnd(&stream);
    return status == Z_STREAM_END;
}

static void put_runs(struct encoder *encoder)
{
    text_list runs = describe_runs(encoder->profile);

    array_each (line, &runs)
        put_number(&encoder->body, COMMENT, string_id(encoder, *line));
    text_list_free(&runs);
}

static bool write_pprof(struct report *report)
{
    const struct profile *profile = report->profile;
    struct encoder encoder = {.profile = profile};
    const struct profile_log *log = profile->logs;
    uint32_t first = first_sampled_event(profile);

    string_id(&encoder, "");
    put_sample_type(&encoder, "samples", "count");
    for (const struct profile_event *event = profile->events;
         event < profile->events + profile->event_count; event++)
        put_sample_type(&encoder, event->name,
                        event->unit == PROFILE_UNIT_NANOSECONDS ? "nanoseconds" : "count");
    put_samples(&encoder);
    put_mappings(&encoder);
    put_locations(&encoder);
    put_runs(&encoder);
    put_number(&encoder.body, START_TIME, (uint64_t)log->wall_seconds * 1000000000);
    if (log->tsc_hz && log->last_tsc > log->first_tsc)
        put_number(
            &encoder.body, DURATION,
            (uint64_t)((__uint128_t)(log->last_tsc - log->first_tsc) * 1000000000 / log->tsc_hz));
    put_number(
        &encoder.body, DEFAULT_SAMPLE_TYPE,
        string_id(&encoder, first == PROFILE_NONE ? "samples" : profile->events[first].name));
    for (uint32_t id = 0; id < encoder.strings.count; id++) {
        output_text(&encoder.message, intern_text(&encoder.strings, id));
        put_message(&encoder.body, STRING, &encoder.message);
    }

    const bool written =
        encoder.body.used <= UINT32_MAX && write_gzipped(report->out, &encoder.body);

    output_close(&encoder.body);
    output_close(&encoder.message);
    output_close(&encoder.inner);
    intern_free(&encoder.strings);
    map_free(&encoder.functions);
    return written || error_set(report->error, EX_SOFTWARE, "cannot compress the profile");
}

static const struct plugin pprof_plugin = {
    .format = "pprof",
    .summary = "for go tool pprof and profile stores",
    .detail =
        PROFILE_STACKS | PROFILE_BY_CPU | PROFILE_BY_THREAD | PROFILE_BY_ADDRESS | PROFILE_LINES,
    .binary = true,
    .shows_ending = true,
    .write = write_pprof,
};
REGISTER_PLUGIN(pprof_plugin);
