/* Keeps our system calls and our arithmetic from showing in the application's thread. */
#ifndef RS_GUARD_H
#define RS_GUARD_H

#include <errno.h>
#include <fenv.h>
#include <pthread.h>

struct rs_guard {
    int saved_errno, cancel_state;
};

static inline struct rs_guard rs_guard_enter(void)
{
    struct rs_guard guard = {.saved_errno = errno};

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard.cancel_state);
    return guard;
}

static inline void rs_guard_leave(const struct rs_guard *guard)
{
    pthread_setcancelstate(guard->cancel_state, NULL);
    errno = guard->saved_errno;
}

/* Until the end of the block the thread cannot be cancelled; then errno is put back. */
#define RS_GUARD \
    __attribute__((cleanup(rs_guard_leave), unused)) struct rs_guard guard = rs_guard_enter()

static inline fenv_t rs_floats_hold(void)
{
    fenv_t saved;

    feholdexcept(&saved);
    return saved;
}

static inline void rs_floats_restore(const fenv_t *saved)
{
    fesetenv(saved);
}

/*
 * Until the end of the block no floating-point exception traps; then the flags are put back. Other
 * libraries raise some, as libxml2 does under hwloc. Needs libm.
 */
#define RS_GUARD_FLOATS \
    __attribute__((cleanup(rs_floats_restore), unused)) fenv_t floats = rs_floats_hold()

#endif
