/*
 * Several writers may work on one job: a rank's and a watcher's, on any node, with locks that need
 * not reach each other. So nothing relies on a lock. The file's name can be taken only once, and a
 * writer that finds the job's file under it drops its own.
 */
#include "hdf5out/conclusion.h"

#include <sys/stat.h>
#include <unistd.h>

#include "hdf5out/abandoned.h"
#include "hdf5out/closing.h"
#include "hdf5out/convert.h"
#include "hdf5out/earlier.h"
#include "hdf5out/existing.h"
#include "hdf5out/late.h"
#include "hdf5out/parts.h"
#include "runtime/base/output.h"
#include "runtime/base/say.h"
#include "runtime/base/staging.h"
#include "runtime/format/pack.h"

/* Static, for the handler at exit. */
static struct rs_conclusion this_ending;

/* It stays the same process, whose CPU time the caller is watching. */
static void retry_with_spare(const struct rs_conclusion *ending)
{
    const char *arguments[9] = {"rankscope-write", ending->command, "--retry", ending->directory};
    const char **next = &arguments[4];

    if (ending->last)
        *next++ = "--last";
    if (ending->late)
        *next++ = "--late";
    if (ending->safe) {
        *next++ = "--stored";
        *next = ending->safe;
    }
    execv("/proc/self/exe", (char **)arguments);
}

static void give_up(void)
{
    struct rs_conclusion *ending = &this_ending;
    const char *kept = ending->safe ? ending->safe : ending->directory;

    if (ending->answered)
        return;
    if (ending->may_retry && ending->directory)
        retry_with_spare(ending);
    /* Ranks whose stream was not stored go on to store their spools, which has its own advice. */
    if (ending->wanted && kept && (ending->safe || !strcmp(ending->command, "finish"))) {
        char *directory = rs_beside(ending->wanted, ".");
        rs_say_how_to_recover(kept, ending->wanted, directory && !access(directory, W_OK | X_OK));
        free(directory);
    }
    rs_conclusion_answer(ending, ending->safe ? "stored" : "failed");
}

int rs_conclusion_answer(struct rs_conclusion *ending, const char *word)
{
    ending->answered = true;
    puts(word);
    fflush(stdout);
    return strcmp(word, "failed") ? RS_EXIT_OK : RS_EXIT_FAILURE;
}

/* A rank that has no directory sends a part. Once on disk, that stands for one. */
static void store_input(struct rs_conclusion *ending)
{
    char *name = rs_need(rs_output_name(ending->output, "", ending->job));

    errno = -rs_output_prepare(name);
    if (errno)
        rs_staging_fail(ending->output);
    ending->directory = rs_parts_receive(name, ending->job);
    if (!strcmp(ending->command, "receive"))
        ending->safe = rs_format("%s", ending->directory);
    free(name);
}

struct rs_conclusion *rs_conclusion_begin(int argc, char **argv)
{
    static const struct option options[] = {
        {"spare", no_argument, NULL, 's'},     {"last", no_argument, NULL, 'l'},
        {"late", no_argument, NULL, 'L'},      {"output", required_argument, NULL, 'o'},
        {"job", required_argument, NULL, 'j'}, {"stored", required_argument, NULL, 'S'},
        {"retry", no_argument, NULL, 'r'},     {0},
    };
    struct rs_conclusion *ending = &this_ending;

    ending->command = argv[0];
    rs_watch_if_abandoned();
    atexit(give_up);
    for (int option; (option = rs_next_option(argc, argv, "", options)) != -1;) {
        ending->spare |= option == 's' || option == 'r';
        ending->retry |= option == 'r';
        ending->last |= option == 'l';
        ending->late |= option == 'L';
        ending->output = option == 'o' ? optarg : ending->output;
        ending->job = option == 'j' ? optarg : ending->job;
        ending->stored = option == 'S' ? optarg : ending->stored;
    }
    ending->directory = argv[optind];
    ending->safe = ending->stored ? rs_format("%s", ending->stored) : NULL;
    if (argc - optind > 1 || !ending->output != !ending->job || !(ending->directory || ending->job))
        rs_fail("usage: rankscope-write %s [--spare] [--last] [--output PATH --job ID] DIR",
                argv[0]);
    if (ending->job && ending->directory && !strcmp(ending->directory, "-"))
        store_input(ending);
    return ending;
}

static char *text_of(struct rs_cursor *cursor, rs_ref ref)
{
    return rs_format("%s", rs_cursor_text(cursor, ref, RS_MAX_SPOOL_TEXT));
}

void rs_settings_free(struct rs_settings *settings)
{
    free(settings->id);
    free(settings->program);
    free(settings->output);
    free(settings->spare_output);
}

static bool read_settings(struct rs_settings *settings, const struct rs_source *source)
{
    struct rs_spool_header header;
    struct rs_timescale scale;
    struct rs_spool_bytes spool;
    bool readable = !rs_source_fetch(source, &spool) &&
                    !rs_spool_header_read(&header, &scale, spool.bytes, spool.size);

    if (readable) {
        struct rs_cursor cursor = rs_cursor_of(&header, spool.bytes, spool.size);
        rs_settings_free(settings);
        *settings = (struct rs_settings){.id = rs_format("%s", header.job),
                                         .program = text_of(&cursor, header.program),
                                         .output = text_of(&cursor, header.output),
                                         .spare_output = text_of(&cursor, header.spare_output),
                                         .shard_size = header.shard_size,
                                         .ranks = header.ranks,
                                         .node_ranks = header.node_ranks,
                                         .deadline_ns = header.deadline_ns,
                                         .min_time_ns = header.min_time_ns,
                                         .quiet = header.quiet,
                                         .id_is_local = header.id_is_local};
    }
    rs_spool_release(&spool);
    return readable;
}

bool rs_conclusion_read_settings(struct rs_conclusion *ending, const struct rs_sources *sources)
{
    const struct rs_source *lowest = rs_lowest_rank(sources);

    if (!lowest || !read_settings(&ending->settings, lowest))
        return false;
    if (ending->late)
        rs_name_late(&ending->settings, sources);
    return true;
}

static char *name_in(const struct rs_settings *settings, const char *output)
{
    return rs_need(rs_output_name(output, settings->program, settings->id));
}

/* With --spare the output's file system may hang, and is not touched. */
static void choose_output(struct rs_conclusion *ending)
{
    const struct rs_settings *settings = &ending->settings;
    bool has_spare =
        *settings->spare_output && strcmp(settings->spare_output, settings->output) != 0;
    const char *why = "the job could not finish writing there";

    if (!*settings->output)
        rs_fail("the spools in %s do not say where their profile belongs; use `rankscope recover`",
                ending->directory);
    if (!ending->spare || !has_spare) {
        ending->wanted = name_in(settings, settings->output);
        why = rs_output_obstacle(ending->wanted);
        ending->may_retry = !why && has_spare && strcmp(ending->command, "checkpoint") != 0;
    }
    if (why && has_spare) {
        ending->trouble = rs_format("cannot write %s (%s)",
                                    ending->wanted ? ending->wanted : settings->output, why);
        free(ending->wanted);
        ending->wanted = name_in(settings, settings->spare_output);
        why = rs_output_obstacle(ending->wanted);
    }
    if (why)
        rs_fail("cannot write %s: %s", ending->wanted, why);
}

struct rs_found_job *rs_conclusion_open_directory(struct rs_conclusion *ending,
                                                  struct rs_jobs *jobs)
{
    char *paths[] = {(char *)ending->directory, (char *)ending->stored};

    *jobs = (struct rs_jobs){0};
    if (!ending->directory)
        return NULL;
    rs_jobs_search(jobs, paths, 1, NULL);
    if (!jobs->list.count && ending->stored) {
        struct rs_jobs stored;
        rs_jobs_search(&stored, paths + 1, 1, NULL);
        if (stored.list.count && rs_conclusion_read_settings(ending, &stored.list.items->sources))
            choose_output(ending);
        rs_jobs_free(&stored);
    }
    RS_EACH(job, jobs->list)
        if (rs_conclusion_read_settings(ending, &job->sources)) {
            choose_output(ending);
            ending->shares_id =
                !rs_set_earlier_aside(&job->sources, ending->wanted, ending->settings.id);
            return job;
        }
    return NULL;
}

static char *publish(const struct rs_conclusion *ending, const char *lesser)
{
    const char *staged = rs_staging_file(ending->wanted);

    if (!lesser)
        return rs_staging_publish_new(staged, ending->wanted, true);
    rs_staging_publish(basename(staged), lesser);
    return rs_format("%s", lesser);
}

static bool is_same_file(const char *a, const char *b)
{
    return !strcmp(basename(a), basename(b));
}

/* Returns the name of the draft, or that of a twin's file and sets `*lost`. */
static char *race_to_publish(const struct rs_conclusion *ending, const struct rs_sources *sources,
                             const char *lesser, bool *lost)
{
    char *twins = rs_existing_find(ending->wanted, sources, false);
    char *name = twins ? NULL : publish(ending, lesser);

    if (name && !lesser && !is_same_file(name, ending->wanted))
        twins = rs_existing_find(ending->wanted, sources, false);
    *lost = twins && !(name && is_same_file(name, twins));
    if (*lost && name)
        unlink(name);
    free(*lost ? name : twins);
    return *lost ? twins : name;
}

static void say_written(const struct rs_conclusion *ending, const struct rs_draft *draft,
                        const struct rs_rows *unsaid, const char *name, bool is_new_trouble)
{
    rs_say_notes(unsaid);
    if (is_new_trouble)
        rs_say("%s; the profile is %s", ending->trouble, name);
    if (!is_same_file(name, ending->wanted))
        rs_say("%s exists and stays as it is; the profile is %s", ending->wanted, name);
    if (!ending->settings.quiet)
        rs_say_written(draft, name);
}

/* A file that may yet be replaced has no shards, which would be left over. */
static char *convert(struct rs_conclusion *ending, struct rs_sources *sources, bool is_final,
                     const char *lesser)
{
    const struct rs_settings *settings = &ending->settings;
    struct rs_rows unsaid = {0};
    struct rs_draft draft;
    bool lost;

    rs_draft_open(&draft, ending->wanted, settings->id, !is_final && !settings->quiet);
    /* A writer that idles for half the deadline is taken to hang. */
    draft.abstract_ns = RS_MIN(draft.abstract_ns, settings->deadline_ns / 4);
    int merged = rs_convert_spools(&draft, sources, is_final ? settings->shard_size : 0, &unsaid);
    char *twins = merged < 0 ? rs_existing_find(ending->wanted, sources, false) : NULL;
    if (twins)
        return twins;
    if (merged < 0)
        rs_fail("cannot write %s: %s", ending->wanted, rs_format_error(merged));

    bool is_new_trouble = ending->trouble && !draft.knows_output_is_unwritable;
    if (is_new_trouble)
        rs_draft_note(&draft, "output-unwritable", "%s", ending->trouble);
    rs_draft_close(&draft);

    char *name = race_to_publish(ending, sources, lesser, &lost);
    if (!lost) {
        rs_draft_keep_shards();
        say_written(ending, &draft, &unsaid, name, is_new_trouble);
    }
    rs_draft_free(&draft);
    rs_rows_free(&unsaid);
    return name;
}

/* Each rank is timed by its own clock, since the nodes' clocks may be far apart. */
static bool is_too_short(const struct rs_settings *settings, const struct rs_sources *sources)
{
    RS_EACH(source, *sources)
        if (source->error || !source->spool.finalized ||
            source->spool.lived_ns >= settings->min_time_ns)
            return false;
    return sources->count >= (size_t)settings->ranks;
}

char *rs_conclusion_write(struct rs_conclusion *ending, struct rs_sources *sources, bool is_final,
                          const char *lesser)
{
    if (is_final && !lesser && is_too_short(&ending->settings, sources))
        return NULL;

    char *name = rs_existing_find(ending->wanted, sources, false);
    if (!name)
        name = convert(ending, sources, is_final, lesser);
    /* Whoever gave the file its name may have been killed right then. */
    errno = -rs_sync_name(name);
    if (errno)
        rs_staging_fail(name);
    return name;
}

static void tidy_beside(const struct rs_sources *sources, const char *output, const char *id)
{
    if (!rs_set_earlier_aside(sources, output, id))
        return;

    char *hint = rs_need(rs_output_hint(output, id)), *parts = rs_need(rs_output_parts(output, id));

    rs_parts_remove_checkpoints(parts);
    unlink(hint);
    free(parts);
    free(hint);
}

static void remove_if_converted(const char *pack, const char *wanted)
{
    struct rs_sources sources = {0};
    bool is_sound = access(pack, F_OK) == 0 && !rs_sources_add(&sources, pack);

    RS_EACH(source, sources)
        is_sound &= !source->error;

    char *file = is_sound ? rs_existing_find(wanted, &sources, false) : NULL;
    if (file)
        unlink(pack);
    free(file);
    rs_sources_free(&sources);
}

/* Each `receive` that was killed has left what it had stored, and the ranks try three times. */
static void remove_packs(const struct rs_conclusion *ending)
{
    char *first = rs_need(rs_output_pack(ending->wanted, ending->settings.id));

    remove_if_converted(first, ending->wanted);
    for (int number = 2; number <= 3; number++) {
        char *later = rs_need(rs_output_numbered(first, number));

        remove_if_converted(later, ending->wanted);
        free(later);
    }
    free(first);
}

/* Under an unknown launcher each node has an id of its own. */
void rs_conclusion_tidy(const struct rs_conclusion *ending, const struct rs_sources *sources)
{
    bool first_is_usable = ending->trouble && (!ending->spare || ending->retry);
    char *first = first_is_usable ? name_in(&ending->settings, ending->settings.output) : NULL;
    struct rs_map done = {0};

    RS_EACH(source, *sources) {
        size_t known = done.count;
        if (source->error || rs_number_of(&done, rs_hash_text(0, source->spool.job)) < known)
            continue;
        tidy_beside(sources, ending->wanted, source->spool.job);
        if (first)
            tidy_beside(sources, first, source->spool.job);
    }
    remove_packs(ending);
    rs_map_clear(&done);
    free(first);
}
