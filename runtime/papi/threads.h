/* The threads that have used the API, which PAPI_list_threads shows. */
#ifndef RS_PAPI_THREADS_H
#define RS_PAPI_THREADS_H

#include <sys/types.h>

/* The calling thread's record, made if need be. NULL without memory. */
struct rs_papi_thread *rs_thread_register(void);

/* `id` if it can be the kernel's, else that of the thread with this PAPI_thread_id, or 0. */
pid_t rs_thread_kernel_id(unsigned long id);

/* Needs the library's lock. */
void rs_threads_shut_down(void);

#endif
