/* Reads option values as people type them. */
#include "runtime/base/options.h"

#include <stdarg.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "runtime/base/base.h"
#include "runtime/base/guard.h"
#include "runtime/base/spelling.h"

#define PREFIX "RANKSCOPE_"
#define BLANKS " \t\r\n"
#define DIGITS "0123456789"
#define MIB (UINT64_C(1) << 20)
#define LARGEST_SIZE (MIB << 20)
#define HIGHEST_RATE 2000
#define SIGNAL_RATE 97 /* in step with no usual tick of the kernel */
#define SHORTEST_SECONDS 0.01
#define LONGEST_SECONDS (365 * 86400.0)

struct rs_word {
    const char *word;
    int value;
};

static const struct rs_word bind_words[] = {
    {"none", RS_BIND_NONE}, {"core", RS_BIND_CORE}, {"pu", RS_BIND_PU},
    {"numa", RS_BIND_NUMA}, {"off", RS_BIND_NONE},  {0},
};
static const struct rs_word merge_words[] = {
    {"auto", RS_MERGE_AUTO}, {"mpi", RS_MERGE_MPI}, {"offline", RS_MERGE_OFFLINE}, {0}};
static const struct rs_word switch_words[] = {
    {"on", 1},    {"off", 0}, {"yes", 1}, {"no", 0}, {"true", 1},
    {"false", 0}, {"1", 1},   {"0", 0},   {0},
};
static const struct rs_word time_units[] = {
    {"", 1},       {"s", 1},       {"sec", 1},      {"secs", 1},
    {"second", 1}, {"seconds", 1}, {"m", 60},       {"min", 60},
    {"mins", 60},  {"minute", 60}, {"minutes", 60}, {"h", 3600},
    {"hr", 3600},  {"hour", 3600}, {"hours", 3600}, {0},
};

#define AT(member) offsetof(struct rs_options, member)

const struct rs_option rs_option_table[] = {
    {PREFIX "OUTPUT", "output", "PATH", "the HDF5 file, or a directory for it", RS_OPTION_PATH,
     NULL, AT(output)},
    {PREFIX "EVENTS", "events", "LIST", "presets, native events and groups to count, or none",
     RS_OPTION_TEXT, NULL, AT(events)},
    {PREFIX "SAMPLE", "sample", "RATE", "samples a second (falling), off, or signal[:RATE]",
     RS_OPTION_RATE, NULL, AT(sample)},
    {PREFIX "TRACE", "trace", "SIZE", "trace budget per rank (up to 32M), or off", RS_OPTION_SIZE,
     NULL, AT(trace)},
    {PREFIX "TRACE_TOTAL", "trace-total", "SIZE", "cap on the job's default trace budgets (8G)",
     RS_OPTION_SIZE, NULL, AT(trace_total)},
    {PREFIX "SHARD_SIZE", "shard-size", "SIZE", "trace per file before it is sharded (256M)",
     RS_OPTION_SIZE, NULL, AT(shard_size)},
    {PREFIX "IO", "io", "on|off", "count file I/O (on)", RS_OPTION_WORD, switch_words, AT(io)},
    {PREFIX "SPOOL", "spool", "DIR", "directory for spools (a private one in /dev/shm)",
     RS_OPTION_PATH, NULL, AT(spool)},
    {PREFIX "BIND", "bind", "WHERE", "pin threads: none, core, pu or numa", RS_OPTION_WORD,
     bind_words, AT(bind)},
    {PREFIX "MERGE", "merge", "HOW", "combine the ranks: auto, mpi or offline", RS_OPTION_WORD,
     merge_words, AT(merge)},
    {PREFIX "DEADLINE", "deadline", "SECONDS", "longest wait of ours without progress (30)",
     RS_OPTION_TIME, NULL, AT(deadline_ns)},
    {PREFIX "CHECKPOINT", "checkpoint", "SECONDS", "time between checkpoints (growing), or off",
     RS_OPTION_TIME, switch_words, AT(checkpoint_ns)},
    {PREFIX "MIN_TIME", "min-time", "SECONDS", "a job that ends well sooner leaves no file (0)",
     RS_OPTION_TIME, switch_words, AT(min_time_ns)},
    {PREFIX "QUIET", "quiet", NULL, "no closing summary", RS_OPTION_WORD, switch_words, AT(quiet)},
    {PREFIX "DISABLE", "disable", NULL, "do nothing at all", RS_OPTION_WORD, switch_words,
     AT(disable)},
    {0},
};

typedef void complain_fn(const char *message);

static RS_PRINTF(2) void complainf(complain_fn *complain, const char *format, ...)
{
    char message[400];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (complain)
        complain(message);
}

/* A copy of `text` without the blanks around it, or NULL if nothing is left. */
static char *trimmed(const char *text)
{
    text += strspn(text, BLANKS);

    size_t length = strlen(text);
    while (length && strchr(BLANKS, text[length - 1]))
        length--;
    return length ? strndup(text, length) : NULL;
}

/* The bytes in K, kb, KiB and so on, all powers of 1024; 0 for anything else. */
static uint64_t unit_bytes(const char *unit)
{
    static const char *const prefixes[] = {"k", "m", "g", "t"};

    if (!*unit || !strcasecmp(unit, "b"))
        return 1;
    if (unit[1] && strcasecmp(unit + 1, "b") != 0 && strcasecmp(unit + 1, "ib") != 0)
        return 0;
    for (size_t i = 0; i < RS_COUNT(prefixes); i++)
        if (!strncasecmp(unit, prefixes[i], 1))
            return UINT64_C(1024) << (10 * i);
    return 0;
}

/* Returns what follows the number and its blanks, or NULL. strtod would take "nan" and "0x10". */
static const char *parse_number(const char *text, double *number)
{
    double scale = 1;

    if (!strspn(text + (*text == '.'), DIGITS))
        return NULL;
    for (*number = 0; strspn(text, DIGITS); text++)
        *number = *number * 10 + (*text - '0');
    if (*text == '.')
        for (text++; strspn(text, DIGITS); text++)
            *number += (*text - '0') * (scale /= 10);
    return text + strspn(text, BLANKS);
}

/* Returns NULL, or what is wrong with the size. */
static const char *parse_size(const char *text, uint64_t *size)
{
    double number;

    if (!(text = parse_number(text, &number)))
        return "is not a size; write it like 512M, or off";
    if (*text == ',')
        return "has a comma, which could mark thousands or decimals; write it like 1500M or 1.5G";

    uint64_t unit = unit_bytes(text);
    if (!unit)
        return "has an unknown unit; use K, M, G or T, as in 512M";
    number *= (double)unit;
    if (number > (double)LARGEST_SIZE)
        return "is past the limit of 1T";
    if (number > 0 && number < 4096)
        return "is under 4K; give it a unit, as in 512M";
    *size = (uint64_t)number;
    return NULL;
}

static const struct rs_word *find_word(const struct rs_word *words, const char *text)
{
    for (; words->word; words++)
        if (!strcasecmp(words->word, text))
            return words;
    return NULL;
}

static void read_size(const struct rs_option *option, const char *text, uint64_t *size,
                      complain_fn *complain)
{
    const struct rs_word *word = find_word(switch_words, text);
    const char *problem;

    if (!strcasecmp(text, "none") || (word && !word->value))
        *size = 0;
    else if (!word && (problem = parse_size(text, size)))
        complainf(complain, "%s=%.64s %s. Using the default", option->variable, text, problem);
}

/* Returns NULL, or what is wrong with the time. */
static const char *parse_time(const char *text, bool may_be_zero, int64_t *ns)
{
    double seconds;

    if (!(text = parse_number(text, &seconds)))
        return "is not a time; write it like 30, 0.5, 90s, 5m or 1h";
    if (*text == ',')
        return "has a comma, which could mark thousands or decimals; write it like 1500 or 1.5";

    const struct rs_word *unit = find_word(time_units, text);
    if (!unit)
        return "is not a number with one unit; use s, m or h, as in 90s";
    seconds *= unit->value;
    if (seconds < SHORTEST_SECONDS && (seconds || !may_be_zero))
        return "is under 0.01 seconds";
    if (seconds > LONGEST_SECONDS)
        return "is past the limit of a year";
    *ns = (int64_t)(seconds * 1e6 + 0.5) * 1000;
    return NULL;
}

/* An option with words can be off, or on, which is its default. "1" is a second all the same. */
static void read_time(const struct rs_option *option, const char *text, int64_t *ns,
                      complain_fn *complain)
{
    const struct rs_word *word = strcmp(text, "1") ? find_word(switch_words, text) : NULL;
    bool is_off = !strcasecmp(text, "none") || (word && !word->value);
    const char *problem = NULL;

    if (is_off && option->words)
        *ns = 0;
    else if (is_off)
        problem = "cannot be off; give it a time, like 30 or 5m";
    else if (!word)
        problem = parse_time(text, option->words, ns);
    if (problem)
        complainf(complain, "%s=%.64s %s. Using the default", option->variable, text, problem);
}

/* Returns NULL, or what is wrong with the rate. */
static const char *parse_rate(const char *text, int *rate)
{
    double number;

    if (!(text = parse_number(text, &number)))
        return "is not a rate; write it like 100, off, signal or signal:100";
    if (*text == ',')
        return "has a comma, which could mark thousands or decimals; write it like 1000";
    if (!strcasecmp(text, "k") || !strcasecmp(text, "khz"))
        number *= 1000;
    else if (*text && strcasecmp(text, "hz") != 0 && strcasecmp(text, "/s") != 0)
        return "has an unknown unit; give the samples a second, as in 100";
    if (number < 1 || number > HIGHEST_RATE)
        return "is not between 1 and 2000";
    *rate = (int)(number + 0.5);
    return NULL;
}

/* "1" is a rate, as it is a time. */
static void read_sampling(const struct rs_option *option, const char *text,
                          struct rs_sampling *sampling, complain_fn *complain)
{
    const struct rs_word *word = strcmp(text, "1") ? find_word(switch_words, text) : NULL;
    bool by_signal = !strncasecmp(text, "signal", strlen("signal"));
    const char *rate = by_signal ? text + strlen("signal") : text, *problem = NULL;
    struct rs_sampling chosen = {by_signal ? SIGNAL_RATE : -1, by_signal};

    rate += by_signal ? strspn(rate, BLANKS ":=,") : 0;
    if (!strcasecmp(text, "none") || (word && !word->value))
        chosen.rate = 0;
    else if (!word && *rate)
        problem = parse_rate(rate, &chosen.rate);
    if (problem)
        complainf(complain, "%s=%.64s %s. Using the default", option->variable, text, problem);
    else
        *sampling = chosen;
}

static void read_word(const struct rs_option *option, const char *text, int *value,
                      complain_fn *complain)
{
    const struct rs_word *word = find_word(option->words, text);
    struct rs_spelling spelling = {.typed = text};

    if (word) {
        *value = word->value;
        return;
    }
    for (word = option->words; word->word; word++)
        rs_spelling_offer(&spelling, word->word);

    /* A guess must not turn an option off or on: "node" is near to "none", and "non" to "on". */
    if (rs_spelling_is_near(&spelling) && find_word(option->words, spelling.nearest)->value &&
        option->words != switch_words)
        complainf(complain, "%s=%.64s is not known; did you mean %s? Using the default",
                  option->variable, text, spelling.nearest);
    else
        complainf(complain, "%s=%.64s is not known; choose from %s. Using the default",
                  option->variable, text, spelling.offered);
}

static void read_value(struct rs_options *options, const struct rs_option *option,
                       const char *value, complain_fn *complain)
{
    void *member = (char *)options + option->offset;
    char *text = trimmed(value);

    if (!text)
        return;
    if (option->type == RS_OPTION_SIZE) {
        read_size(option, text, member, complain);
    } else if (option->type == RS_OPTION_TIME) {
        read_time(option, text, member, complain);
    } else if (option->type == RS_OPTION_RATE) {
        read_sampling(option, text, member, complain);
    } else if (option->type == RS_OPTION_WORD) {
        read_word(option, text, member, complain);
    } else {
        char *earlier = *(char **)member;
        *(char **)member = text;
        text = earlier;
    }
    free(text);
}

/* As in RANKSCOPE_OUT and RANKSCOPE_OUTPUT_DIR. */
static bool one_starts_the_other(const char *a, const char *b)
{
    size_t shorter = RS_MIN(strlen(a), strlen(b));

    return shorter >= 3 && !strncasecmp(a, b, shorter);
}

/* Module systems set RANKSCOPE_ROOT, RANKSCOPE_HOME and the like: only near misses are typos. */
static void complain_of_name(const char *name, complain_fn *complain)
{
    struct rs_spelling spelling = {.typed = name + strlen(PREFIX)};
    const char *meant = NULL;

    for (const struct rs_option *option = rs_option_table; option->variable; option++) {
        const char *own = option->variable + strlen(PREFIX);

        rs_spelling_offer(&spelling, own);
        if (!meant && one_starts_the_other(spelling.typed, own))
            meant = own;
    }
    if (rs_spelling_is_near(&spelling))
        meant = spelling.nearest;
    if (meant)
        complainf(complain, "%s is not an option; did you mean " PREFIX "%s?", name, meant);
    else if (spelling.distance <= 2)
        complainf(complain, "%s is not an option; `rankscope run --help` lists them", name);
}

static void read_variable(struct rs_options *options, const char *entry, complain_fn *complain)
{
    size_t length = strcspn(entry, "=");
    char name[64];

    snprintf(name, sizeof name, "%.*s", (int)RS_MIN(length, sizeof name - 1), entry);
    for (const struct rs_option *option = rs_option_table; option->variable; option++)
        if (!strcasecmp(name, option->variable)) {
            read_value(options, option, entry + length + !!entry[length], complain);
            return;
        }
    complain_of_name(name, complain);
}

void rs_options_read(struct rs_options *options, char *const environment[], complain_fn *complain)
{
    RS_GUARD;

    *options = (struct rs_options){.trace = RS_SIZE_UNSET,
                                   .trace_total = 8192 * MIB,
                                   .shard_size = 256 * MIB,
                                   .deadline_ns = INT64_C(30000000000),
                                   .checkpoint_ns = -1,
                                   .sample.rate = -1,
                                   .io = true};
    for (; environment && *environment; environment++)
        if (!strncasecmp(*environment, PREFIX, strlen(PREFIX)))
            read_variable(options, *environment, complain);
}

void rs_options_free(struct rs_options *options)
{
    free(options->output);
    free(options->events);
    free(options->spool);
    *options = (struct rs_options){0};
}

int64_t rs_options_deadline_ns(void)
{
    struct rs_options options;

    rs_options_read(&options, environ, NULL);

    int64_t deadline_ns = options.deadline_ns;
    rs_options_free(&options);
    return deadline_ns;
}

uint64_t rs_options_trace_budget(const struct rs_options *options, int ranks)
{
    if (options->trace != RS_SIZE_UNSET)
        return options->trace;
    return options->trace_total ? RS_MIN(32 * MIB, options->trace_total / ranks) : 32 * MIB;
}
