/* Writes a line to descriptor 2, past the application's stdio. */
#include "runtime/base/say.h"

#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static struct stat remembered;
static bool remembers;

void rs_say_remember_stderr(void)
{
    fstat(STDERR_FILENO, &remembered);
    remembers = true;
}

static bool stderr_is_another_file(void)
{
    struct stat now;

    return remembers && fstat(STDERR_FILENO, &now) == 0 &&
           (now.st_dev != remembered.st_dev || now.st_ino != remembered.st_ino);
}

void rs_say_text(char *text)
{
    struct iovec line[] = {{"rankscope: ", strlen("rankscope: ")}, {text, strlen(text)}, {"\n", 1}};
    sigset_t broken_pipe, saved;

    if (stderr_is_another_file())
        return;
    /* Names and paths come from the user; none may move the cursor. */
    for (char *at = text; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7f)
            *at = '?';
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &saved);
    if (writev(STDERR_FILENO, line, RS_COUNT(line)) < 0 && errno == EPIPE)
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
}

void rs_say(const char *format, ...)
{
    int saved_errno = errno;
    va_list arguments;
    char *text;

    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) >= 0) {
        rs_say_text(text);
        free(text);
    }
    va_end(arguments);
    errno = saved_errno;
}
