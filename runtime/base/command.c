/* Failure, options and allocation for the commands. */
#include "runtime/base/command.h"

#include "runtime/base/file.h"
#include "runtime/base/say.h"
#include "runtime/base/spelling.h"

#include <libgen.h>
#include <stdio.h>
#include <strings.h>
#include <sys/resource.h>
#include <unistd.h>

char *rs_format_list(const char *format, va_list arguments)
{
    char *text;
    return rs_need(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

void rs_append(char **text, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *start = *text, *rest = rs_format_list(format, arguments);
    va_end(arguments);
    *text = rs_format("%s%s", start ? start : "", rest);
    free(start);
    free(rest);
}

void rs_fail(const char *format, ...)
{
    char message[8192];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    rs_say("%s", message);
    exit(RS_EXIT_FAILURE);
}

void rs_fail_usage(const char *command, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *message = rs_format_list(format, arguments);
    va_end(arguments);
    rs_say("%s; see `rankscope %s --help`", message, command);
    free(message);
    exit(RS_EXIT_USAGE);
}

int rs_next_option(int argc, char **argv, const char *letters, const struct option *options)
{
    opterr = 0;
    int letter = getopt_long(argc, argv, letters, options, NULL);
    if (letter != '?')
        return letter;

    for (const struct option *option = options; option->name; option++)
        if (optopt && option->val == optopt)
            rs_fail_usage(argv[0], "--%s %s value", option->name,
                          option->has_arg ? "needs a" : "takes no");
    if (optopt)
        rs_fail_usage(argv[0], "unknown option -%c", optopt);

    char *typed = argv[optind - 1] + strlen("--");
    typed[strcspn(typed, "=")] = '\0';
    struct rs_spelling spelling = {.typed = typed};
    for (const struct option *option = options; option->name; option++)
        rs_spelling_offer(&spelling, option->name);
    if (!rs_spelling_is_near(&spelling))
        rs_fail_usage(argv[0], "unknown option --%s", typed);
    rs_fail_usage(argv[0], "unknown option --%s (the nearest is --%s)", typed, spelling.nearest);
}

int rs_choose(const char *command, const char *what, const char *word, const char *const words[])
{
    struct rs_spelling spelling = {.typed = word};

    for (int i = 0; words[i]; i++) {
        if (!strcasecmp(word, words[i]))
            return i;
        rs_spelling_offer(&spelling, words[i]);
    }
    rs_fail_usage(command, "unknown %s \"%s\" (%s)", what, word,
                  (char *)rs_need(rs_spelling_advice(&spelling)));
}

int rs_flushed(int status)
{
    if (fflush(stdout) || ferror(stdout))
        rs_fail("cannot write to standard output: %s", strerror(errno));
    return status;
}

char *rs_installed_path(const char *relative)
{
    char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        rs_fail("cannot tell where rankscope is installed: /proc/self/exe: %s", strerror(errno));

    char *path = rs_format("%s/%s", dirname(dirname(self)), relative);
    free(self);
    return path;
}

void rs_limit_growth(size_t bytes)
{
    struct rlimit limit;

    getrlimit(RLIMIT_AS, &limit);
    limit.rlim_cur = RS_MIN(limit.rlim_cur, rs_address_space() + bytes);
    setrlimit(RLIMIT_AS, &limit);
}

void *rs_need(void *pointer)
{
    if (!pointer)
        rs_fail("out of memory");
    return pointer;
}
