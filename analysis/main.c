/* The `rankscope` command: finds the subcommand and runs it. */
#include "analysis/command.h"
#include "analysis/diff/diff.h"
#include "analysis/events/events.h"
#include "analysis/export/export.h"
#include "analysis/recover/recover.h"
#include "analysis/report/report.h"
#include "analysis/run/run.h"
#include "runtime/base/say.h"
#include "runtime/base/spelling.h"

#include <stdio.h>
#include <strings.h>

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"run", rs_command_run, "profile a program; goes after mpirun or srun"},
    {"report", rs_command_report, "say where the time went, and what to do about it"},
    {"diff", rs_command_diff, "say what changed between two runs"},
    {"export", rs_command_export, "write a profile as CSV, for Perfetto or as OTF2"},
    {"recover", rs_command_recover, "write the profile of a job that died, or is still running"},
    {"spools", rs_command_recover, "list the spools that jobs have left, and remove old ones"},
    {"events", rs_command_events, "list what can be counted here, and why not the rest"},
    {NULL, NULL, NULL},
};

static void print_help(FILE *out)
{
    fputs("Usage: rankscope COMMAND [ARGUMENT...]\n\n", out);
    for (const struct command *command = commands; command->name; command++)
        fprintf(out, "  %-9s%s\n", command->name, command->summary);
    fputs("\nProfile a program, then read its profile:\n"
          "  mpirun -np 64 rankscope run ./app\n"
          "  rankscope report rankscope-app-*.h5\n\n"
          "`rankscope COMMAND --help` describes a command; `rankscope --version` prints\n"
          "the version.\n",
          out);
}

static int dispatch(int argc, char **argv)
{
    struct rs_spelling spelling = {.typed = argv[0]};

    if (!strcmp(argv[0], "--version")) {
        puts("rankscope " RS_VERSION);
        return RS_EXIT_OK;
    }
    if (!strcmp(argv[0], "--help") || !strcmp(argv[0], "-h") || !strcmp(argv[0], "help")) {
        print_help(stdout);
        return RS_EXIT_OK;
    }
    for (const struct command *command = commands; command->name; command++) {
        if (!strcasecmp(argv[0], command->name))
            return command->run(argc, argv);
        rs_spelling_offer(&spelling, command->name);
    }
    rs_say("unknown command \"%s\" (the nearest is %s); see `rankscope --help`", argv[0],
           spelling.nearest);
    return RS_EXIT_USAGE;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return RS_EXIT_USAGE;
    }

    int status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) || ferror(stdout))
        rs_fail("cannot write to standard output: %s", strerror(errno));
    return status;
}
