#include "host/log/printer.h"

#include <inttypes.h>

#include "format/cpu_description.h"
#include "format/extension.h"
#include "format/image_record.h"
#include "host/log/fields.h"
#include "host/util/escape.h"
#include "host/util/memory.h"

#define AS(type) ((const struct type *)bytes)

static void print_quoted(struct output *out, const char *text)
{
    output_text(out, " \"");
    output_escaped(out, text, ESCAPE_TEXT);
    output_char(out, '"');
}

static void print_sample(struct output *out, const struct pmclog_callchain *sample)
{
    size_t count = pmclog_frame_count(sample);

    output_text(out, sample->pid < 0 ? "callchain -" : "callchain ");
    output_decimal(out, (uint64_t)llabs(sample->pid));
    output_text(out, " 0x");
    output_hex(out, sample->pmcid);
    output_char(out, ' ');
    output_decimal(out, sample->cpuflags >> PMCLOG_SAMPLE_CPU_SHIFT);
    output_char(out, ' ');
    output_decimal(out, count);
    output_text(out, sample->cpuflags & PMCLOG_SAMPLE_USER ? " u" : " s");
    for (size_t i = 0; i < count; i++) {
        output_text(out, "\n...       0x");
        output_hex(out, sample->frames[i]);
    }
}

static bool print_image(struct output *out, const void *payload, size_t size)
{
    struct image_record image;

    if (!image_record_parse(&image, payload, size))
        return false;
    output_printf(out, "image     0x%" PRIx64 " 0x%" PRIx32 " %016" PRIx64, image.base, image.size,
                  image.identity);
    print_quoted(out, image_record_name(&image));
    print_quoted(out, image_record_path(&image));
    return true;
}

/* False if the record is of no kind that we know. */
static bool print_extension(struct output *out, const struct pmclog_header *record)
{
    const struct extension_header *extension = extension_of(record);
    const void *bytes = extension + 1;
    const char *text = bytes;
    struct extension_exit exit;
    struct field_text field;

#define HAS(kind, type) extension_payload(record, EXTENSION_##kind, sizeof(struct type))
    if (HAS(WRITER, extension_writer)) {
        output_printf(out, "writer    %u 0x%x %u", AS(extension_writer)->version,
                      AS(extension_writer)->flags, AS(extension_writer)->cpu_count);
        print_quoted(out, record_text(&field, record, AS(extension_writer)->source_name,
                                      sizeof(AS(extension_writer)->source_name)));
    } else if (HAS(CPU, cpu_description)) {
        output_text(out, "cpu      ");
        print_quoted(out, pmu_health_text((uint8_t)text[offsetof(struct cpu_description, health)]));
    } else if (HAS(EVENT, extension_event)) {
        output_printf(out, "event     0x%x 0x%x %" PRIu64, AS(extension_event)->pmcid,
                      AS(extension_event)->flags, AS(extension_event)->period);
    } else if (HAS(PERIOD, extension_period)) {
        output_printf(out, "period    0x%x %u %" PRIu64 " %u", AS(extension_period)->pmcid,
                      AS(extension_period)->cpu, AS(extension_period)->period,
                      AS(extension_period)->reason);
    } else if (HAS(SYMBOLS, symbol_record)) {
        output_printf(out, "symbol    %016" PRIx64 " 0x%x 0x%x", AS(symbol_record)->identity,
                      AS(symbol_record)->start, AS(symbol_record)->size);
        print_quoted(out,
                     record_text(&field, record, text + sizeof(struct symbol_record), SIZE_MAX));
    } else if (HAS(CALL_TARGET, extension_call_target)) {
        output_printf(out, "calls     %zu",
                      extension->payload_length / sizeof(struct extension_call_target));
    } else if (HAS(MARK, extension_mark)) {
        output_printf(out, "mark      %u %u", AS(extension_mark)->kind, AS(extension_mark)->cpu);
        print_quoted(out, record_text(&field, record, AS(extension_mark)->name, SIZE_MAX));
    } else if (HAS(COUNTS, extension_counts)) {
        output_printf(out, "count     0x%x %u %" PRIu64, AS(extension_counts)->pmcid,
                      AS(extension_counts)->cpu, AS(extension_counts)->value);
    } else if (HAS(TOTALS, extension_totals)) {
        output_printf(out, "totals    0x%x %u %" PRIu64 " %" PRIu64, AS(extension_totals)->pmcid,
                      AS(extension_totals)->cpu, AS(extension_totals)->taken,
                      AS(extension_totals)->dropped);
    } else if (HAS(MESSAGE, extension_message)) {
        output_text(out, "message  ");
        print_quoted(out, record_text(&field, record, AS(extension_message)->text, SIZE_MAX));
    } else if (HAS(OVERHEAD, extension_overhead)) {
        output_printf(out, "overhead  %u %" PRIu64 " %" PRIu64, AS(extension_overhead)->cpu,
                      AS(extension_overhead)->total, AS(extension_overhead)->longest);
    } else if (extension_read_exit(record, &exit)) {
        output_printf(out, "end       %u 0x%" PRIx64, exit.reason, exit.status);
        if (exit.address)
            output_printf(out, " 0x%" PRIx64, exit.address);
    } else if (HAS(THREAD_COUNT, extension_thread_count)) {
        output_printf(out, "thr-count 0x%x %d %u %" PRIu64, AS(extension_thread_count)->pmcid,
                      AS(extension_thread_count)->pid, AS(extension_thread_count)->tid,
                      AS(extension_thread_count)->value);
    } else {
        return extension->kind == EXTENSION_IMAGE &&
               print_image(out, bytes, extension->payload_length);
    }
    return true;
#undef HAS
}

static void print_exec(const struct printer *printer, const struct pmclog_header *record)
{
    struct exec_fields exec;

    record_exec(&exec, record, printer->version);
    output_printf(printer->out, "exec      0x%x %d 0x%" PRIx64, exec.pmcid, exec.pid, exec.base);
    if (printer->version >= PMCLOG_VERSION_10)
        output_printf(printer->out, " 0x%" PRIx64, exec.slide);
    print_quoted(printer->out, exec.path.text);
}

static void print_about_process(struct output *out, const struct pmclog_header *record)
{
    const void *bytes = record;
    struct field_text field;

    switch (record->type) {
    case PMCLOG_ATTACH:
        output_printf(out, "attach    0x%x %d", AS(pmclog_attach)->pmcid, AS(pmclog_attach)->pid);
        print_quoted(out, RECORD_PATH(&field, AS(pmclog_attach)));
        break;
    case PMCLOG_DETACH:
        output_printf(out, "detach    0x%x %d", AS(pmclog_attach)->pmcid, AS(pmclog_attach)->pid);
        break;
    case PMCLOG_SWITCH:
        output_printf(out, "cswval    0x%x %d %" PRId64, AS(pmclog_switch)->pmcid,
                      AS(pmclog_switch)->pid, (int64_t)AS(pmclog_switch)->value);
        break;
    case PMCLOG_PROCESS_EXIT:
        output_printf(out, "exitval   0x%x %d %" PRId64, AS(pmclog_process_exit)->pmcid,
                      AS(pmclog_process_exit)->pid, (int64_t)AS(pmclog_process_exit)->value);
        break;
    case PMCLOG_FORK:
        output_printf(out, "fork      %d %d", AS(pmclog_fork)->parent, AS(pmclog_fork)->child);
        break;
    case PMCLOG_SYSTEM_EXIT:
        output_printf(out, "exit      %d", AS(pmclog_system_exit)->pid);
        break;
    case PMCLOG_THREAD_CREATE:
        output_printf(out, "thr-create %u %d %x", AS(pmclog_thread_create)->tid,
                      AS(pmclog_thread_create)->pid, AS(pmclog_thread_create)->flags);
        print_quoted(out, RECORD_NAME(&field, AS(pmclog_thread_create)));
        break;
    case PMCLOG_THREAD_EXIT:
        output_printf(out, "thr-exit  %u", AS(pmclog_thread_exit)->tid);
        break;
    default:
        output_printf(out, "create    %d %x", AS(pmclog_process_create)->pid,
                      AS(pmclog_process_create)->flags);
        print_quoted(out, RECORD_NAME(&field, AS(pmclog_process_create)));
    }
}

void print_record(struct printer *printer, const struct pmclog_header *record)
{
    struct output *out = printer->out;
    const void *bytes = record;
    struct field_text field;

    switch (record->type) {
    case PMCLOG_CLOSE:
        return;
    case PMCLOG_CALLCHAIN:
        print_sample(out, bytes);
        break;
    case PMCLOG_INITIALIZE:
        printer->version = AS(pmclog_initialize)->version;
        output_printf(out, "initlog   0x%x \"%s\"", printer->version,
                      cpu_type_name(AS(pmclog_initialize)->cpu_type));
        break;
    case PMCLOG_ALLOCATE:
    case PMCLOG_ALLOCATE_NAMED:
        output_printf(out, "%-9s 0x%x",
                      record->type == PMCLOG_ALLOCATE ? "allocate" : "allocatedyn",
                      AS(pmclog_allocate)->pmcid);
        print_quoted(out, record_event_name(&field, record));
        output_printf(out, " 0x%x", AS(pmclog_allocate)->flags);
        break;
    case PMCLOG_MAP_IN:
        output_printf(out, "map-in    %d 0x%" PRIx64, AS(pmclog_map_in)->pid,
                      AS(pmclog_map_in)->start);
        print_quoted(out, RECORD_PATH(&field, AS(pmclog_map_in)));
        break;
    case PMCLOG_MAP_OUT:
        output_printf(out, "map-out   %d 0x%" PRIx64 " 0x%" PRIx64, AS(pmclog_map_out)->pid,
                      AS(pmclog_map_out)->start, AS(pmclog_map_out)->end);
        break;
    case PMCLOG_EXEC:
        print_exec(printer, record);
        break;
    case PMCLOG_DROP:
        output_text(out, "drop      ");
        if (printer->shows_extensions && record->length >= sizeof(struct pmclog_drop))
            output_printf(out, "0x%x %u %u 0x%x", AS(pmclog_drop)->pmcid, AS(pmclog_drop)->cpu,
                          AS(pmclog_drop)->count, AS(pmclog_drop)->reason);
        break;
    case PMCLOG_USER_DATA:
        if (!printer->shows_extensions || !extension_of(record) || !print_extension(out, record))
            output_printf(out, "userdata  0x%x", AS(pmclog_user_data)->value);
        break;
    default:
        print_about_process(out, record);
    }
    output_char(out, '\n');
}
