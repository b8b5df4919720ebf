/* Delivery without MPI: the helper merges a spool directory by itself. */
#include "pmpi/deliver/deliver.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>

#include "pmpi/deliver/closing.h"
#include "pmpi/deliver/helper.h"
#include "runtime/base/base.h"
#include "runtime/format/merge.h"

static void add_spool(struct rs_tally *tally, const char *path, bool with_times)
{
    struct rs_spool_identity identity;
    struct rs_rank_row rank = {0};

    if (rs_spool_identify(path, &identity) || (with_times && rs_spool_summarize(path, &rank)))
        return;
    tally->ranks = identity.ranks;
    tally->recorded++;
    tally->longest_ns = RS_MAX(tally->longest_ns, (double)rank.wall_ns);
    tally->wall_ns += (double)rank.wall_ns;
    tally->mpi_ns += (double)rank.mpi_ns;
}

static struct rs_tally take_tally(const char *directory, bool with_times)
{
    struct rs_tally tally = {0};
    DIR *entries = opendir(directory);
    char *path;

    if (!entries)
        return tally;
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (fnmatch("rank-*.spool", entry->d_name, 0) == 0 &&
            asprintf(&path, "%s/%s", directory, entry->d_name) >= 0) {
            add_spool(&tally, path, with_times);
            free(path);
        }
    closedir(entries);
    return tally;
}

bool rs_deliver_offline(const struct rs_delivery *delivery, bool one_node)
{
    const char *directory = delivery->spool_directory;
    struct rs_helper helper;

    if (!directory)
        return false;
    struct rs_tally tally = take_tally(directory, !delivery->options->quiet);
    if (!tally.recorded)
        return false;
    if (!one_node && tally.recorded < tally.ranks) {
        snprintf(helper.answer, sizeof helper.answer,
                 "%d of %d ranks are here, so add the other nodes' directories to this command",
                 tally.recorded, tally.ranks);
    } else {
        rs_helper_start(&helper, delivery->helper, directory, delivery->output);
        if (rs_helper_wait(&helper)) {
            rs_say_written(&tally, delivery->output, helper.answer, delivery->options->quiet);
            return true;
        }
    }
    free(rs_say_how_to_recover(helper.answer, "the data", directory,
                               rs_usable_output(delivery->output)));
    return false;
}
