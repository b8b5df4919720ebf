/* Formats and quotes. */
#include "runtime/base/text.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

char *rs_text(const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return length < 0 ? NULL : text;
}

static bool is_plain(unsigned char c)
{
    return (c >= '+' && c <= ':') || ((c | ' ') >= 'a' && (c | ' ') <= 'z') || c == '_';
}

char *rs_shell_word(const char *path)
{
    static const char longest[] = "'$'\\000''";
    char *word = malloc(strlen(path) * strlen(longest) + sizeof "./''"), *at = word;
    bool plain = true;

    if (!word)
        return NULL;
    for (const char *c = path; *c; c++)
        plain = plain && is_plain(*c);
    at = stpcpy(at, *path == '-' ? "./" : "");
    at = stpcpy(at, plain ? "" : "'");
    for (; *path; path++) {
        if (*path == '\'')
            at = stpcpy(at, "'\\''");
        else if ((unsigned char)*path < ' ' || *path == 0x7f)
            at += sprintf(at, "'$'\\%03o''", *path);
        else
            *at++ = *path;
    }
    stpcpy(at, plain ? "" : "'");
    return word;
}
