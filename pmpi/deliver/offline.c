/*
 * Delivery without MPI: the helper merges a spool directory by itself.
 *
 * Several nodes may share the directory while their locks do not reach each other, as on NFS. The
 * last rank of each then comes here, and only the spools can tell whether the job is over.
 */
#include "pmpi/deliver/deliver.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>

#include "pmpi/deliver/closing.h"
#include "pmpi/deliver/helper.h"
#include "runtime/base/text.h"
#include "runtime/format/merge.h"
#include "runtime/format/spool.h"

/* Returns false if the spool cannot be read, or its rank has not finalized. */
static bool add_spool(struct rs_tally *tally, const char *path, bool with_times)
{
    struct rs_spool_identity identity;
    struct rs_rank_row rank = {0};

    if (rs_spool_identify(path, &identity) || (with_times && rs_spool_summarize(path, &rank)))
        return false;
    tally->ranks = identity.ranks;
    tally->recorded++;
    tally->longest_ns = RS_MAX(tally->longest_ns, (double)rank.wall_ns);
    tally->wall_ns += (double)rank.wall_ns;
    tally->mpi_ns += (double)rank.mpi_ns;
    return identity.finalized;
}

enum purpose { WHETHER_OVER, FOR_COUNTS, FOR_TIMES };

/* Returns whether every rank of the job is here and has finalized. */
static bool take_tally(struct rs_tally *tally, const char *directory, enum purpose purpose)
{
    DIR *entries = opendir(directory);
    bool finalized = true;

    *tally = (struct rs_tally){0};
    if (!entries)
        return false;
    for (const struct dirent *entry;
         (finalized || purpose != WHETHER_OVER) && (entry = readdir(entries));) {
        if (fnmatch(RS_SPOOL_PATTERN, entry->d_name, 0) != 0)
            continue;
        char *path = rs_text("%s/%s", directory, entry->d_name);
        finalized &= path && add_spool(tally, path, purpose == FOR_TIMES);
        free(path);
    }
    closedir(entries);
    return finalized && tally->recorded == tally->ranks;
}

/* Of the nodes that find the job over at once, only one can rename a file. It stays a spool. */
static bool claim(const char *directory)
{
    char *from = rs_text("%s/" RS_SPOOL_FILE, directory, 0);
    char *to = rs_text("%s/rank-0.claimed.spool", directory);
    bool lost = from && to && rename(from, to) != 0 && errno == ENOENT;

    free(from);
    free(to);
    return !lost;
}

static void advise(const struct rs_delivery *delivery, const char *why)
{
    free(rs_say_how_to_recover(why, "the data", delivery->spool_directory, delivery->output));
}

bool rs_deliver_offline(const struct rs_delivery *delivery, bool one_node)
{
    const char *directory = delivery->spool_directory;
    bool quiet = delivery->options->quiet;
    struct rs_helper helper;
    struct rs_tally tally;

    if (!directory)
        return false;
    if (!one_node && !take_tally(&tally, directory, WHETHER_OVER)) {
        if (tally.recorded)
            advise(delivery,
                   "some ranks are elsewhere or have not finalized, so unless another "
                   "node writes the file, add the other nodes' directories to this command");
        return false;
    }
    if (!one_node && !claim(directory))
        return false;
    take_tally(&tally, directory, quiet ? FOR_COUNTS : FOR_TIMES);
    if (!tally.recorded)
        return false;

    rs_helper_start(&helper, delivery->helper, directory, delivery->output);
    bool written = rs_helper_wait(&helper);
    if (written)
        rs_say_written(&tally, delivery->output, helper.answer, quiet);
    else
        advise(delivery, helper.answer);
    return written;
}
