/* The parser of event spellings. format/event_encoding.c maps the result onto a CPU. */
#include "format/event_spec.h"

struct word {
    const char *text;
    size_t length;
};

/* The terms of a spelling. Those up to TERM_CORE say which event it is; the rest modify it. */
enum term {
    TERM_EVENT,
    TERM_CONFIG,
    TERM_CORE,
    TERM_UMASK,
    TERM_COUNTERS,
    TERM_CMASK,
    TERM_NAME,
    TERM_EDGE, /* from here on the value is optional */
    TERM_INVERT,
    TERM_OS,
    TERM_USR,
    TERM_BOTH_RINGS,
    TERM_NONE,
};

/* One list of synonyms for each enum value, in order. A NUL ends each name and each list. */
static const char term_names[] = "event\0\0config\0\0core\0\0umask\0\0counters\0\0cmask\0\0name\0\0"
                                 "edge\0\0inv\0\0os\0k\0\0usr\0u\0\0uk\0ku\0\0";
static const char kind_names[] =
    "cycles\0cpu-cycles\0unhalted-cycles\0unhalted-core-cycles\0cpu_clk_unhalted.core\0"
    "cpu_clk_unhalted.thread\0cpu_clk_unhalted.core_p\0cpu_clk_unhalted.thread_p\0\0"
    "instructions\0instruction-retired\0inst_retired.any\0inst_retired.any_p\0instr_retired_any\0\0"
    "bus-cycles\0\0"
    "cache-references\0llc-reference\0\0"
    "cache-misses\0llc-misses\0\0"
    "branches\0branch-instructions\0branch-instruction-retired\0\0"
    "branch-misses\0branch-mispredicts\0branch-misses-retired\0\0"
    "slots\0topdown.slots\0\0"
    "ref-cycles\0unhalted-reference-cycles\0cpu_clk_unhalted.ref_tsc\0cpu_clk_unhalted.ref\0\0"
    "time\0cpu-clock\0\0";

static char lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

/* Tools disagree on the punctuation inside names. */
static char folded(char c)
{
    return (char)(c == '_' || c == '.' ? '-' : lower(c));
}

static bool word_is(struct word word, const char *name)
{
    for (size_t i = 0; i < word.length; i++)
        if (!name[i] || folded(word.text[i]) != folded(name[i]))
            return false;
    return !name[word.length];
}

static const char *after_name(const char *name)
{
    while (*name++)
        continue;
    return name;
}

/* The index of the list that holds `word`, or the number of lists. */
static unsigned look_up(struct word word, const char *names)
{
    unsigned index = 0;

    for (; *names; names++, index++)
        for (; *names; names = after_name(names))
            if (word_is(word, names))
                return index;
    return index;
}

const char *event_kind_names(enum event_kind kind)
{
    const char *names = kind_names;

    for (unsigned index = 0; index < kind && *names; index++, names++)
        while (*names)
            names = after_name(names);
    return names;
}

static bool take_hex_prefix(struct word *word)
{
    if (word->length <= 2 || word->text[0] != '0' || lower(word->text[1]) != 'x')
        return false;
    word->text += 2;
    word->length -= 2;
    return true;
}

static bool parse_number(struct word word, unsigned base, uint64_t *value)
{
    if (take_hex_prefix(&word))
        base = 16;
    *value = 0;
    for (size_t i = 0; i < word.length; i++) {
        char c = lower(word.text[i]);
        unsigned digit = c >= '0' && c <= '9' ? (unsigned)(c - '0')
                         : c >= 'a'           ? (unsigned)(c - 'a' + 10)
                                              : base;
        if (digit >= base || __builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit, value))
            return false;
    }
    return word.length > 0;
}

/* KEY or KEY=VALUE. */
struct token {
    struct word key, value;
    bool has_value;
    enum term term;
};

/* Takes a token from the front of `rest`, leaving its separator. */
static struct token take_token(struct word *rest)
{
    struct token token = {.key.text = rest->text};
    struct word *part = &token.key;

    for (; rest->length; rest->text++, rest->length--) {
        char c = *rest->text;
        bool in_name = token.has_value && word_is(token.key, "name");

        if (c == ',' || c == '/' || (c == ':' && !in_name))
            break;
        if (c == '=' && !token.has_value) {
            token.has_value = true;
            part = &token.value;
            part->text = rest->text + 1;
        } else {
            part->length++;
        }
    }
    token.term = look_up(token.key, term_names);
    return token;
}

static char take_separator(struct word *rest)
{
    if (!rest->length)
        return '\0';
    rest->length--;
    return *rest->text++;
}

size_t event_list_first(const char *text, size_t length)
{
    struct word rest = {text, length};
    bool in_slashes = false, named = false, per_core = false;

    for (char separator = '\0'; rest.length; separator = take_separator(&rest)) {
        const char *start = rest.text;
        struct token token = take_token(&rest);
        bool names_event = token.term <= TERM_CORE || (token.term == TERM_NONE && !token.has_value);

        in_slashes ^= separator == '/';
        per_core |= !named && token.term == TERM_CORE;
        if (per_core && token.term == TERM_CORE) {
            named = false;
        } else if (names_event) {
            if (named && separator == ',' && !in_slashes)
                return (size_t)(start - 1 - text);
            named = true;
        }
    }
    return length;
}

struct parser {
    struct event_spec *spec;
    struct raw_event *raw; /* the one that terms now apply to */
    bool named;            /* it has its event code */
    bool has_raw_terms;
};

/* Names go into logs, folder names and option strings, so only plain characters are taken. */
static bool set_name(struct event_spec *spec, struct word name)
{
    size_t length = 0;

    for (size_t i = 0; i < name.length; i++) {
        char c = name.text[i];
        if (c <= ' ' || c > '~' || c == '"' || c == '\'')
            return false;
        if (length < EVENT_NAME_SIZE - 1)
            spec->name[length++] = (char)(c == '/' ? ':' : lower(c));
    }
    while (length && spec->name[length - 1] == ':')
        length--;
    spec->name[length] = '\0';
    return length > 0;
}

static enum event_error set_code(struct parser *parser, enum event_kind kind, uint64_t select)
{
    if (parser->named)
        return EVENT_BAD_MODIFIER;
    parser->named = true;
    parser->spec->kind = kind;
    /* Encodings copied from libpfm4 or from a register dump have the control bits set. */
    parser->spec->modifiers |= select & SELECT_RINGS;
    parser->raw->encoding.select |= select & ~(SELECT_RINGS | SELECT_INT | SELECT_ENABLE);
    return EVENT_OK;
}

static enum event_error apply_name(struct parser *parser, struct word name)
{
    enum event_kind kind = look_up(name, kind_names);
    uint64_t select = 0;

    if (kind == EVENT_RAW &&
        (lower(name.text[0]) != 'r' ||
         !parse_number((struct word){name.text + 1, name.length - 1}, 16, &select)))
        return parser->named ? EVENT_BAD_MODIFIER : EVENT_UNKNOWN_NAME;
    return set_code(parser, kind, select);
}

static enum event_error begin_core(struct parser *parser, uint32_t core_id)
{
    struct event_spec *spec = parser->spec;

    if (parser->named) {
        if (!parser->raw->core_id || spec->raw_count == EVENT_CORE_TYPES || spec->kind != EVENT_RAW)
            return EVENT_BAD_MODIFIER;
        parser->raw = &spec->raw[spec->raw_count++];
        parser->named = false;
    }
    parser->raw->core_id = core_id;
    return EVENT_OK;
}

static enum event_error apply_term(struct parser *parser, const struct token *token)
{
    static const uint8_t value_bits[TERM_NONE] = {
        [TERM_EVENT] = 12,    [TERM_CONFIG] = 48, [TERM_CORE] = 32,      [TERM_UMASK] = 16,
        [TERM_COUNTERS] = 48, [TERM_CMASK] = 8,   [TERM_EDGE] = 1,       [TERM_INVERT] = 1,
        [TERM_OS] = 1,        [TERM_USR] = 1,     [TERM_BOTH_RINGS] = 1,
    };
    static const uint32_t modifier_unit[TERM_NONE] = {
        [TERM_CMASK] = 1 << 24, [TERM_EDGE] = SELECT_EDGE, [TERM_INVERT] = SELECT_INVERT,
        [TERM_OS] = SELECT_OS,  [TERM_USR] = SELECT_USR,   [TERM_BOTH_RINGS] = SELECT_RINGS,
    };
    struct event_encoding *encoding = &parser->raw->encoding;
    uint64_t value = 1;

    if (token->term == TERM_NAME)
        return set_name(parser->spec, token->value) ? EVENT_OK : EVENT_BAD_VALUE;
    if (token->has_value || token->term < TERM_EDGE)
        if (!parse_number(token->value, 10, &value) || value >> value_bits[token->term])
            return EVENT_BAD_VALUE;

    parser->has_raw_terms |= token->term <= TERM_COUNTERS;
    switch (token->term) {
    case TERM_EVENT:
        return set_code(parser, EVENT_RAW, (value & 0xff) | (value >> 8) << 32);
    case TERM_CONFIG:
        return set_code(parser, EVENT_RAW, value);
    case TERM_CORE:
        return begin_core(parser, (uint32_t)value);
    case TERM_UMASK:
        encoding->select &= ~(SELECT_UMASK | SELECT_UMASK_HIGH);
        encoding->select |= (value & 0xff) << 8 | (value >> 8) << 40;
        return EVENT_OK;
    case TERM_COUNTERS:
        encoding->counters = value;
        return EVENT_OK;
    case TERM_CMASK:
        parser->spec->modifiers &= ~SELECT_CMASK;
        __attribute__((fallthrough));
    default:
        parser->spec->modifiers |= value * modifier_unit[token->term];
        return EVENT_OK;
    }
}

/* perf's PMU prefix, as in "cpu/event=0x2e/". */
static void take_pmu_prefix(struct parser *parser, struct word *rest)
{
    struct word after = *rest;
    unsigned index = look_up(take_token(&after).key, "cpu\0\0cpu_atom\0\0cpu_core\0\0");

    if (index > 2 || take_separator(&after) != '/')
        return;
    parser->raw->core_id = index * CORE_TYPE_EFFICIENT << CORE_TYPE_SHIFT;
    if (index > 0)
        (void)set_name(parser->spec, *rest); /* the same code can mean two things */
    *rest = after;
}

enum event_error event_spec_parse(struct event_spec *spec, const char *text, size_t length)
{
    struct parser parser = {.spec = spec, .raw = spec->raw};
    struct word rest = {text, length};

    *spec = (struct event_spec){.raw_count = 1};
    take_pmu_prefix(&parser, &rest);
    if (length >= EVENT_SPELLING_SIZE || (!spec->name[0] && !set_name(spec, rest)))
        return EVENT_BAD_VALUE;

    for (; rest.length; take_separator(&rest)) {
        struct token token = take_token(&rest);
        enum event_error error = EVENT_OK;

        if (token.term != TERM_NONE)
            error = apply_term(&parser, &token);
        else if (token.has_value)
            error = EVENT_BAD_MODIFIER;
        else if (token.key.length)
            error = apply_name(&parser, token.key);
        if (error != EVENT_OK)
            return error;
    }
    if (!parser.named)
        return EVENT_UNKNOWN_NAME;
    if ((spec->kind != EVENT_RAW && parser.has_raw_terms) ||
        (spec->kind == EVENT_TIME && spec->modifiers))
        return EVENT_BAD_MODIFIER;
    if (!(spec->modifiers & SELECT_RINGS))
        spec->modifiers |= SELECT_RINGS;
    return EVENT_OK;
}

const char *event_error_text(enum event_error error)
{
    switch (error) {
    case EVENT_OK:
        return "is valid";
    case EVENT_UNKNOWN_NAME:
        return "is not a known event";
    case EVENT_BAD_MODIFIER:
        return "has a modifier that is unknown or does not apply";
    case EVENT_BAD_VALUE:
        return "has a value that is missing, malformed or too large";
    case EVENT_NOT_ON_THIS_CPU:
    case EVENT_NOT_ON_THIS_CORE:
        return "cannot be counted on this CPU";
    case EVENT_NOT_EMULATED:
        return "is not emulated";
    case EVENT_RESERVED_BITS:
        break;
    }
    return "sets bits that this CPU reserves";
}
