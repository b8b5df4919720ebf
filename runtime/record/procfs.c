/* Reads /proc with little stack, since this runs on the application's threads. */
#include "runtime/record/procfs.h"

#include <dirent.h>
#include <stdio.h>

#include "runtime/base/file.h"
#include "runtime/record/clock.h"

int rs_list_numbers(const char *directory, void (*visit)(int number, void *context), void *context)
{
    DIR *listing = opendir(directory);
    int count = 0;

    if (!listing)
        return 0;
    for (struct dirent *entry; (entry = readdir(listing));) {
        if (entry->d_name[0] == '.')
            continue;
        count++;
        if (visit)
            visit(atoi(entry->d_name), context);
    }
    closedir(listing);
    return count;
}

bool rs_mapped_file(uintptr_t address, char path[PATH_MAX])
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char *line = NULL, *rest;
    bool found = false;
    size_t size = 0;

    if (!maps)
        return false;
    while (!found && getline(&line, &size, maps) > 0) {
        bool holds = strtoull(line, &rest, 16) <= address && address < strtoull(rest + 1, NULL, 16);

        found = holds && (rest = strchr(line, '/'));
        if (found)
            snprintf(path, PATH_MAX, "%.*s", (int)strcspn(rest, "\n"), rest);
    }
    free(line);
    fclose(maps);
    return found;
}

static ssize_t read_task_file(pid_t tid, const char *file, char *text, size_t size)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/self/task/%d/%s", tid, file);
    return rs_read_file(path, text, size);
}

/* The number that stands `count` blanks after `text`, or -1. */
static int64_t field_after(const char *text, int count)
{
    while (text && count--)
        text = strchr(text + 1, ' ');
    return text ? strtoll(text, NULL, 10) : -1;
}

/* What pthread_getcpuclockid gives, for a thread that we know by its id alone. */
static clockid_t cpu_clock(pid_t tid)
{
    return (clockid_t)(~(unsigned)tid << 3 | 6);
}

int rs_task_read(pid_t tid, struct rs_task *task)
{
    enum { NAME_FIELD = 2, CPU_FIELD = 39 }; /* proc(5) */
    char text[1024];

    ssize_t length = read_task_file(tid, "stat", text, sizeof text);
    if (length <= 0)
        return length ? (int)length : -ESRCH;

    /* The name may itself hold blanks and brackets. */
    const char *open = strchr(text, '('), *close = strrchr(text, ')');
    if (!open || !close)
        return -EINVAL;
    snprintf(task->name, sizeof task->name, "%.*s", (int)(close - open - 1), open + 1);
    task->cpu = (int)field_after(close, CPU_FIELD - NAME_FIELD);
    task->cpu_ns = rs_clock_ns(cpu_clock(tid));
    task->runqueue_ns =
        read_task_file(tid, "schedstat", text, sizeof text) > 0 ? field_after(text, 1) : -1;
    return task->cpu_ns < 0 ? -ESRCH : 0;
}
