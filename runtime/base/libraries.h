/* The libraries that the process has loaded, also those that dlsym would not look in. */
#ifndef RS_LIBRARIES_H
#define RS_LIBRARIES_H

/*
 * Calls `visit` with a handle for dlsym of the program and of each library, in the order of
 * loading, until it returns other than NULL. Returns that, or NULL.
 */
void *rs_search_libraries(void *(*visit)(void *library, const void *context), const void *context);

#endif
