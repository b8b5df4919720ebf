/* The environment variables of the high-level API. */
#include <ctype.h>
#include <unistd.h>

#include "runtime/papi/highlevel/highlevel.h"

#define DEFAULT_EVENTS "perf::TASK-CLOCK,PAPI_TOT_INS,PAPI_TOT_CYC,PAPI_FP_INS,PAPI_FP_OPS"
#define BLANKS " \t\r\n"

struct rs_hl_settings rs_hl;

/* NULL if unset or blank. */
static const char *variable(const char *name)
{
    const char *value = getenv(name);
    if (!value)
        return NULL;
    value += strspn(value, BLANKS);
    return *value ? value : NULL;
}

static bool is_word(const char *text, const char *word)
{
    size_t length = strlen(word);
    return strncasecmp(text, word, length) == 0 && !text[length + strspn(text + length, BLANKS)];
}

static bool is_on(const char *name)
{
    const char *value = variable(name);
    return value && !is_word(value, "0") && !is_word(value, "no") && !is_word(value, "off") &&
           !is_word(value, "false");
}

static int launcher_rank(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                        "ALPS_APP_PE", "SLURM_PROCID"};
    for (size_t i = 0; i < RS_COUNT(names); i++) {
        const char *value = variable(names[i]);
        if (value && isdigit((unsigned char)*value))
            return (int)RS_MIN(strtol(value, NULL, 10), INT_MAX);
    }
    return -1;
}

/* Absolute, because the program may have changed directory by the time it exits. */
static char *output_directory(void)
{
    const char *parent = variable("PAPI_OUTPUT_DIRECTORY");
    char buffer[PATH_MAX], *path;
    const char *here = getcwd(buffer, sizeof buffer) ? buffer : ".";
    int length = !parent          ? asprintf(&path, "%s/papi_hl_output", here)
                 : *parent == '/' ? asprintf(&path, "%s/papi_hl_output", parent)
                                  : asprintf(&path, "%s/%s/papi_hl_output", here, parent);
    return length < 0 ? NULL : path;
}

/* The code of the event whose name ends at `end`, blanks aside, or PAPI_NULL. */
static int code_before(const char *list, const char *end)
{
    while (end > list && strchr(BLANKS, end[-1]))
        end--;
    const char *start = end;
    while (start > list && !strchr(",;" BLANKS, start[-1]))
        start--;

    char name[PAPI_MAX_STR_LEN];
    int code;
    snprintf(name, sizeof name, "%.*s", (int)(end - start), start);
    return PAPI_event_name_to_code(name, &code) == PAPI_OK ? code : PAPI_NULL;
}

/* Blanks out each "=instant" and "=delta", and returns how many codes had the first. */
static int take_types(char *list, int instants[RS_MAX_EVENTS])
{
    int count = 0;
    for (char *sign = list; (sign = strchr(sign, '=')); sign++) {
        char *word = sign + 1 + strspn(sign + 1, BLANKS);
        size_t length = strcspn(word, ",;" BLANKS);
        bool instant = length == strlen("instant") && strncasecmp(word, "instant", length) == 0;
        bool delta = length == strlen("delta") && strncasecmp(word, "delta", length) == 0;
        if (instant && count < RS_MAX_EVENTS)
            instants[count++] = code_before(list, sign);
        if (instant || delta)
            memset(sign, ' ', word + length - sign);
    }
    return count;
}

static void add_event(const struct rs_event_choice *choice, bool instant, bool requested)
{
    struct rs_hl_event *event = &rs_hl.events[rs_hl.event_count++];
    /* The name comes first in every version's layout of this structure. */
    const char *component = PAPI_get_component_info(PAPI_get_event_component(choice->code))->name;
    snprintf(event->name, sizeof event->name, "%s", choice->name);
    snprintf(event->component, sizeof event->component, "%.*s", PAPI_MIN_STR_LEN - 1, component);
    event->instant = instant;
    event->requested = requested;
    if (rs_hl.verbose)
        rs_say("counting %s", event->name);
}

static int choose_events(const char *typed, bool requested)
{
    char *list = strdup(typed);
    struct rs_event_choice *choices = calloc(RS_MAX_EVENTS, sizeof *choices);
    int instants[RS_MAX_EVENTS];
    int instant_count = list ? take_types(list, instants) : 0;
    int count = list && choices ? rs_monitor_choose(list, choices) : PAPI_ENOMEM;

    for (int i = 0; i < count; i++) {
        bool instant = false;
        for (int j = 0; j < instant_count; j++)
            instant |= instants[j] == choices[i].code;
        if (choices[i].counted)
            add_event(&choices[i], instant, requested);
        else if (rs_hl.verbose || (requested && rs_hl.rank <= 0))
            rs_say("%s is not counted: %s", choices[i].name, choices[i].reason);
    }
    free(choices);
    free(list);
    return RS_MIN(count, PAPI_OK);
}

int rs_hl_configure(void)
{
    const char *events = variable("PAPI_EVENTS");
    rs_hl.off = events && is_word(events, "none");
    if (rs_hl.off)
        return PAPI_OK;

    rs_hl.multiplex = is_on("PAPI_MULTIPLEX");
    rs_hl.verbose = is_on("PAPI_HL_VERBOSE");
    rs_hl.report = is_on("PAPI_REPORT");
    rs_hl.rank = launcher_rank();
    rs_hl.directory = output_directory();
    int result = rs_hl.directory ? rs_papi_init() : PAPI_ENOMEM;
    if (result == PAPI_OK && events)
        result = choose_events(events, true);
    if (result == PAPI_OK && !rs_hl.event_count)
        result = choose_events(DEFAULT_EVENTS, false);
    return result;
}
