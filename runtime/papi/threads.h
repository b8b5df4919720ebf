/* The threads that have used the API, which PAPI_list_threads shows. */
#ifndef RS_PAPI_THREADS_H
#define RS_PAPI_THREADS_H

/* The calling thread's record, made if need be. NULL without memory. */
struct rs_papi_thread *rs_thread_register(void);

/* Needs the library's lock. */
void rs_threads_shut_down(void);

#endif
