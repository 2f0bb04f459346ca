#include "host/pmcstat/flags.h"

#include "host/cli/command.h"
#include "host/commands/common/target_options.h"
#include "host/util/memory.h"

enum {
    DEFAULT_PERIOD = 65536
};

static const double DEFAULT_INTERVAL = 5;
static const char letters_with_values[] = "DFGMOPRSacfiklmnoprstuwz",
                  letters_alone[] = "ACEILNTUWdegqv";

static const struct option_group events_group = OPTION_GROUP(
    "", OPTION_TEXT(0, "events", "FOLDER", struct target_request, measurement.events_folder, ""),
    OPTION_LIST(0, "agent", "OPTIONS", struct target_request, measurement.agent_options, ""));

bool pmcstat_has(const struct pmcstat_flags *flags, const char *letters)
{
    while (*letters && !flags->given[(int)*letters])
        letters++;
    return *letters;
}

static void parse_value(option_parser *parse, char letter, const char *text, void *field,
                        struct error *error)
{
    const char *expected = parse(text, field);

    if (expected)
        error_set(error, EX_USAGE, "-%c takes %s, not '%s'", letter, expected, text);
}

static void set_plugin_option(struct pmcstat_flags *flags, const char *text, struct error *error)
{
    if (!flags->last_mode)
        error_set(error, EX_USAGE, "-f must follow -G, -F, -g or -T");
    if (strncmp(text, "threshold=", strlen("threshold=")) == 0) {
        parse_value(parse_real, 'f', text + strlen("threshold="), &flags->top.threshold, error);
        flags->top.threshold = flags->top.threshold > 0 ? flags->top.threshold : -1;
    } else if (strncmp(text, "skiplink=", strlen("skiplink=")) == 0) {
        flags->top.skips_links = strcmp(text, "skiplink=0") != 0;
    } else if (flags->last_mode == 'F') {
        error_set(error, EX_USAGE, "-f takes threshold=PERCENT or skiplink=0|1, not '%s'", text);
    }
}

static void add_event(struct pmcstat_flags *flags, char letter, const char *name,
                      struct error *error)
{
    struct measurement *measurement = &flags->request.measurement;
    struct requested_event event = {name, letter == 's' || letter == 'p', 0};

    if (flags->values['n'])
        parse_value(parse_count, 'n', flags->values['n'], &event.period, error);
    else if (strcasecmp(name, "time") != 0)
        event.period = DEFAULT_PERIOD;
    if (!measurement_add_event(measurement, event))
        error_set(error, EX_USAGE, "too many events: at most %d can be named",
                  MAX_REQUESTED_EVENTS);
    flags->events[measurement->event_count - 1] =
        (struct event_flags_given){letter == 'p' || letter == 'P', flags->given['C'] % 2};
}

static void take_flag(struct pmcstat_flags *flags, char letter, const char *value,
                      struct error *error)
{
    flags->given[(int)letter]++;
    flags->values[(int)letter] = value;
    if (strchr("GFgmaT", letter))
        flags->last_mode = letter;
    if (letter == 'G' || letter == 'F' || letter == 'T')
        flags->top.calltree = letter == 'F';
    if (strchr("SsPp", letter))
        add_event(flags, letter, value, error);
    else if (letter == 'f')
        set_plugin_option(flags, value, error);
    else if (letter == 'q' || letter == 'v')
        flags->verbosity = letter == 'q' ? 0 : flags->verbosity + 1;
    else if (letter == 't')
        word_list_add(&flags->targets, value);
    else if (letter == 'c' || letter == 'i')
        word_list_add(&flags->profile.filters[letter == 'c' ? FILTER_CPU : FILTER_TID], value);
    else if (letter == 'z')
        parse_value(parse_count, letter, value, &flags->report.max_depth, error);
    else if (letter == 'w' || letter == 'l')
        parse_value(parse_seconds, letter, value,
                    letter == 'w' ? &flags->top.interval : &flags->request.duration, error);
}

/* Takes one word of short flags. Returns how many words that used. */
static int take_word(struct pmcstat_flags *flags, char **words, struct error *error)
{
    for (const char *letter = words[0] + 1; *letter; letter++) {
        if (strchr(letters_alone, *letter)) {
            take_flag(flags, *letter, "", error);
            continue;
        }
        if (!strchr(letters_with_values, *letter))
            error_set(error, EX_USAGE, "there is no flag -%c", *letter);
        else if (!letter[1] && !words[1])
            error_set(error, EX_USAGE, "-%c needs a value", *letter);
        else
            take_flag(flags, *letter, letter[1] ? letter + 1 : words[1], error);
        return letter[1] ? 1 : 2;
    }
    return 1;
}

static bool takes_next_word(const struct option_use *uses, size_t count, const char *word)
{
    for (size_t i = 0; i < count; i++) {
        for (const struct cli_option *option = uses[i].group->options; option->parse; option++) {
            if (option->name && strcmp(option->name, word + 2) == 0)
                return option->argument;
        }
    }
    return false;
}

static void check_combinations(const struct pmcstat_flags *flags, struct error *error)
{
    static const struct rule {
        const char *these, *relation, *those;
    } rules[] = {
        {"R", "excludes", "OtSsPp"}, {"T", "excludes", "l"},   {"ma", "excludes", "gGF"},
        {"eD", "needs", "g"},        {"n", "needs", "SP"},     {"C", "needs", "sp"},
        {"ma", "needs", "R"},        {"GFgT", "needs", "RSP"}, {"M", "needs", "gR"},
        {"NU", "needs", "SP"},       {"dEWt", "needs", "Pp"},  {"EW", "needs", "sp"},
        {"c", "needs", "RSs"},       {"O", "needs", "SPEW"},
    };
    bool has_command = flags->request.name || flags->request.boot.disk;

    for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
        if (pmcstat_has(flags, rule->these) &&
            pmcstat_has(flags, rule->those) == (rule->relation[0] == 'e'))
            error_set(error, EX_USAGE, "%s-%s %s %s-%s", rule->these[1] ? "each of " : "",
                      rule->these, rule->relation, rule->those[1] ? "one of " : "", rule->those);
    }
    if (flags->given['R'] > 1 || flags->given['O'] > 1)
        error_set(error, EX_USAGE, "-R and -O can be given only once");
    if (flags->given['R'] && has_command)
        error_set(error, EX_USAGE, "-R excludes a command");
    if (!pmcstat_has(flags, "RSsPpLu"))
        error_set(error, EX_USAGE, "give -R with a log, or name an event with -S, -s, -P or -p");
    if (flags->profile.run && (!flags->given['R'] || flags->given['T']))
        error_set(error, EX_USAGE, "--run needs -R, and excludes -T");
    if (pmcstat_has(flags, "SP") && pmcstat_has(flags, "sp") && !flags->given['O'])
        error_set(error, EX_USAGE, "counting and sampling together need -O");
    if (pmcstat_has(flags, "Pp") && !target_is_booted(&flags->request) && !flags->given['t'])
        error_set(error, EX_USAGE, "-P and -p need a command or -t");
}

static const struct option_use uses[] = {
    {&boot_group, offsetof(struct pmcstat_flags, request)},
    {&link_group, offsetof(struct pmcstat_flags, request)},
    {&target_name_group, offsetof(struct pmcstat_flags, request)},
    {&events_group, offsetof(struct pmcstat_flags, request)},
    {&symbols_group, offsetof(struct pmcstat_flags, profile)},
    {&run_choice_group, offsetof(struct pmcstat_flags, profile)}};

bool pmcstat_parse(struct pmcstat_flags *flags, int argc, char **argv, struct error *error)
{
    struct arguments arguments;
    char **long_words = xcalloc((size_t)argc + 1, sizeof(*long_words));
    int long_count = 1, at = 1;

    long_words[0] = argv[0];
    flags->verbosity = 1;
    flags->top.interval = DEFAULT_INTERVAL;
    while (!error->status && at < argc && argv[at][0] == '-' && argv[at][1] &&
           strcmp(argv[at], "--") != 0) {
        if (argv[at][1] != '-') {
            at += take_word(flags, argv + at, error);
            continue;
        }
        long_words[long_count++] = argv[at++];
        if (at < argc && takes_next_word(uses, ARRAY_SIZE(uses), argv[at - 1]))
            long_words[long_count++] = argv[at++];
    }
    options_parse(uses, ARRAY_SIZE(uses), flags, long_count, long_words, &arguments, error);
    free(arguments.operands.words);
    free(long_words);
    at += at < argc && strcmp(argv[at], "--") == 0;
    if (at < argc)
        flags->request.name = argv[at++];
    while (at < argc)
        word_list_add(&flags->request.words, argv[at++]);

    flags->report.pmcstat = flags->top.pmcstat_layout = true;
    flags->report.by_address = flags->top.by_address = flags->given['A'];
    flags->report.by_offset = flags->top.by_offset = flags->given['I'];
    flags->top.max_depth = flags->report.max_depth;
    flags->top.output = flags->values['o'];
    flags->profile.root = flags->values['r'] ? flags->values['r'] : flags->profile.root;
    check_combinations(flags, error);
    return !error->status;
}

void pmcstat_flags_free(struct pmcstat_flags *flags)
{
    options_free(uses, ARRAY_SIZE(uses), flags, &(struct arguments){0});
    for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++)
        free(flags->profile.filters[kind].words);
    free(flags->targets.words);
    free(flags->request.words.words);
    map_free(&flags->thread_verdicts);
    ledger_free(&flags->files);
}
