/* What /proc says of this process and its threads. */
#ifndef RS_PROCFS_H
#define RS_PROCFS_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Calls `visit`, unless NULL, with each number that names an entry of `directory`; counts them. */
int rs_list_numbers(const char *directory, void (*visit)(int number, void *context), void *context);

struct rs_task {
    char name[16];
    int cpu; /* where it last ran */
    int64_t cpu_ns;
    int64_t runqueue_ns; /* -1 if the kernel does not keep it */
};

/* Returns 0, or a negative errno: -ENOENT or -ESRCH once the thread has ended. */
int rs_task_read(pid_t tid, struct rs_task *task);

/* Finds the path of the file that is mapped at `address`. Returns whether there is one. */
bool rs_mapped_file(uintptr_t address, char path[PATH_MAX]);

#endif
