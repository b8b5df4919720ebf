/* Hands the command to rankscope-write, which has the same merge and writer as a job's own end. */
#include "analysis/recover/recover.h"

#include <unistd.h>

#include "analysis/command.h"

int rs_command_recover(int argc, char **argv)
{
    char **arguments = RS_NEW(char *, argc + 2);

    arguments[0] = rs_installed_path("libexec/rankscope/rankscope-write");
    memcpy(arguments + 1, argv, argc * sizeof *argv);
    execv(arguments[0], arguments);
    rs_fail("cannot run %s: %s", arguments[0], strerror(errno));
}
