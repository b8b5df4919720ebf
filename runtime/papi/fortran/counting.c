/* The Fortran routines that count: the library, eventsets, threads, rates and regions. */
#include "runtime/papi/fortran/binding.h"

/* `check` brings the version in and takes the result out. */
RS_FORTRAN(library_init, LIBRARY_INIT, int *check)
{
    *check = PAPI_library_init(*check);
}

RS_FORTRAN(is_initialized, IS_INITIALIZED, int *level)
{
    *level = PAPI_is_initialized();
}

RS_FORTRAN(shutdown, SHUTDOWN, void)
{
    PAPI_shutdown();
}

RS_FORTRAN(perror, PERROR, const char *prefix, int length)
{
    char *text = rs_from_fortran(prefix, length);
    PAPI_perror(text);
    free(text);
}

RS_FORTRAN(set_debug, SET_DEBUG, const int *level, int *check)
{
    *check = PAPI_set_debug(*level);
}

/* ---- Eventsets ---- */

RS_FORTRAN(create_eventset, CREATE_EVENTSET, int *eventset, int *check)
{
    *check = PAPI_create_eventset(eventset);
}

RS_FORTRAN(destroy_eventset, DESTROY_EVENTSET, int *eventset, int *check)
{
    *check = PAPI_destroy_eventset(eventset);
}

RS_FORTRAN(cleanup_eventset, CLEANUP_EVENTSET, const int *eventset, int *check)
{
    *check = PAPI_cleanup_eventset(*eventset);
}

RS_FORTRAN(assign_eventset_component, ASSIGN_EVENTSET_COMPONENT, const int *eventset,
           const int *component, int *check)
{
    *check = PAPI_assign_eventset_component(*eventset, *component);
}

RS_FORTRAN(add_event, ADD_EVENT, const int *eventset, const int *code, int *check)
{
    *check = PAPI_add_event(*eventset, *code);
}

RS_FORTRAN(add_events, ADD_EVENTS, const int *eventset, int *codes, const int *count, int *check)
{
    *check = PAPI_add_events(*eventset, codes, *count);
}

RS_FORTRAN(add_named_event, ADD_NAMED_EVENT, const int *eventset, const char *name, int *check,
           int length)
{
    char *text = rs_from_fortran(name, length);
    *check = PAPI_add_named_event(*eventset, text);
    free(text);
}

RS_FORTRAN(remove_event, REMOVE_EVENT, const int *eventset, const int *code, int *check)
{
    *check = PAPI_remove_event(*eventset, *code);
}

RS_FORTRAN(remove_events, REMOVE_EVENTS, const int *eventset, int *codes, const int *count,
           int *check)
{
    *check = PAPI_remove_events(*eventset, codes, *count);
}

RS_FORTRAN(remove_named_event, REMOVE_NAMED_EVENT, const int *eventset, const char *name,
           int *check, int length)
{
    char *text = rs_from_fortran(name, length);
    *check = PAPI_remove_named_event(*eventset, text);
    free(text);
}

RS_FORTRAN(num_events, NUM_EVENTS, const int *eventset, int *count)
{
    *count = PAPI_num_events(*eventset);
}

RS_FORTRAN(list_events, LIST_EVENTS, const int *eventset, int *codes, int *count, int *check)
{
    *check = PAPI_list_events(*eventset, codes, count);
}

RS_FORTRAN(state, STATE, const int *eventset, int *state, int *check)
{
    *check = PAPI_state(*eventset, state);
}

RS_FORTRAN(multiplex_init, MULTIPLEX_INIT, int *check)
{
    *check = PAPI_multiplex_init();
}

RS_FORTRAN(set_multiplex, SET_MULTIPLEX, const int *eventset, int *check)
{
    *check = PAPI_set_multiplex(*eventset);
}

RS_FORTRAN(get_multiplex, GET_MULTIPLEX, const int *eventset, int *check)
{
    *check = PAPI_get_multiplex(*eventset);
}

RS_FORTRAN(start, START, const int *eventset, int *check)
{
    *check = PAPI_start(*eventset);
}

RS_FORTRAN(reset, RESET, const int *eventset, int *check)
{
    *check = PAPI_reset(*eventset);
}

RS_FORTRAN(stop, STOP, const int *eventset, long long *values, int *check)
{
    *check = PAPI_stop(*eventset, values);
}

RS_FORTRAN(read, READ, const int *eventset, long long *values, int *check)
{
    *check = PAPI_read(*eventset, values);
}

RS_FORTRAN(accum, ACCUM, const int *eventset, long long *values, int *check)
{
    *check = PAPI_accum(*eventset, values);
}

RS_FORTRAN(write, WRITE, const int *eventset, long long *values, int *check)
{
    *check = PAPI_write(*eventset, values);
}

RS_FORTRAN(read_ts, READ_TS, const int *eventset, long long *values, long long *cycles, int *check)
{
    *check = PAPI_read_ts(*eventset, values, cycles);
}

/* ---- Options ---- */

RS_FORTRAN(set_domain, SET_DOMAIN, const int *domain, int *check)
{
    *check = PAPI_set_domain(*domain);
}

RS_FORTRAN(set_cmp_domain, SET_CMP_DOMAIN, const int *domain, const int *component, int *check)
{
    *check = PAPI_set_cmp_domain(*domain, *component);
}

RS_FORTRAN(set_granularity, SET_GRANULARITY, const int *granularity, int *check)
{
    *check = PAPI_set_granularity(*granularity);
}

RS_FORTRAN(set_cmp_granularity, SET_CMP_GRANULARITY, const int *granularity, const int *component,
           int *check)
{
    *check = PAPI_set_cmp_granularity(*granularity, *component);
}

RS_FORTRAN(set_event_domain, SET_EVENT_DOMAIN, const int *eventset, const int *domain, int *check)
{
    PAPI_option_t option = {.domain = {.eventset = *eventset, .domain = *domain}};
    *check = PAPI_set_opt(PAPI_DOMAIN, &option);
}

/* The default is the result of PAPI_get_opt, and an eventset's own value a field of its option. */
static int get_setting(int mode, int default_mode, int eventset_mode, PAPI_option_t *option,
                       const int *field, int *value)
{
    if (mode != default_mode && mode != eventset_mode)
        return rs_papi_fail(PAPI_EINVAL);
    int result = PAPI_get_opt(mode, option);
    if (result >= 0)
        *value = mode == default_mode ? result : *field;
    return RS_MIN(result, PAPI_OK);
}

RS_FORTRAN(get_domain, GET_DOMAIN, const int *eventset, int *domain, const int *mode, int *check)
{
    PAPI_option_t option = {.domain.eventset = *eventset};
    *check = get_setting(*mode, PAPI_DEFDOM, PAPI_DOMAIN, &option, &option.domain.domain, domain);
}

RS_FORTRAN(get_granularity, GET_GRANULARITY, const int *eventset, int *granularity, const int *mode,
           int *check)
{
    PAPI_option_t option = {.granularity.eventset = *eventset};
    *check = get_setting(*mode, PAPI_DEFGRN, PAPI_GRANUL, &option, &option.granularity.granularity,
                         granularity);
}

/* The routine takes no eventset, so it can only mean the first one, whose handle is 0. */
RS_FORTRAN(set_inherit, SET_INHERIT, const int *inherit, int *check)
{
    PAPI_option_t option = {.inherit = {.eventset = 0, .inherit = *inherit}};
    *check = PAPI_set_opt(PAPI_INHERIT, &option);
}

/* ---- Threads ---- */

RS_FORTRAN(thread_init, THREAD_INIT, unsigned long (*identify)(void), int *check)
{
    *check = PAPI_thread_init(identify);
}

RS_FORTRAN(thread_id, THREAD_ID, unsigned long *id)
{
    *id = PAPI_thread_id();
}

RS_FORTRAN(register_thread, REGISTER_THREAD, int *check)
{
    *check = PAPI_register_thread();
}

RS_FORTRAN(unregister_thread, UNREGISTER_THREAD, int *check)
{
    *check = PAPI_unregister_thread();
}

/* Binaries may be linked to this misspelling, which PAPI exports too. */
RS_FORTRAN(unregster_thread, UNREGSTER_THREAD, int *check)
{
    *check = PAPI_unregister_thread();
}

RS_FORTRAN(lock, LOCK, const int *lock, int *check)
{
    *check = PAPI_lock(*lock);
}

RS_FORTRAN(unlock, UNLOCK, const int *lock, int *check)
{
    *check = PAPI_unlock(*lock);
}

/* ---- Rates and regions ---- */

RS_FORTRAN(flips_rate, FLIPS_RATE, const int *event, float *rtime, float *ptime, long long *count,
           float *rate, int *check)
{
    *check = PAPI_flips_rate(*event, rtime, ptime, count, rate);
}

RS_FORTRAN(flops_rate, FLOPS_RATE, const int *event, float *rtime, float *ptime, long long *count,
           float *rate, int *check)
{
    *check = PAPI_flops_rate(*event, rtime, ptime, count, rate);
}

RS_FORTRAN(flips, FLIPS, float *rtime, float *ptime, long long *count, float *rate, int *check)
{
    *check = PAPI_flips(rtime, ptime, count, rate);
}

RS_FORTRAN(flops, FLOPS, float *rtime, float *ptime, long long *count, float *rate, int *check)
{
    *check = PAPI_flops(rtime, ptime, count, rate);
}

RS_FORTRAN(ipc, IPC, float *rtime, float *ptime, long long *count, float *rate, int *check)
{
    *check = PAPI_ipc(rtime, ptime, count, rate);
}

RS_FORTRAN(epc, EPC, const int *event, float *rtime, float *ptime, long long *ref, long long *core,
           long long *count, float *rate, int *check)
{
    *check = PAPI_epc(*event, rtime, ptime, ref, core, count, rate);
}

RS_FORTRAN(rate_stop, RATE_STOP, int *check)
{
    *check = PAPI_rate_stop();
}

RS_FORTRAN(hl_region_begin, HL_REGION_BEGIN, const char *name, int *check, int length)
{
    char *text = rs_from_fortran(name, length);
    *check = PAPI_hl_region_begin(text);
    free(text);
}

RS_FORTRAN(hl_read, HL_READ, const char *name, int *check, int length)
{
    char *text = rs_from_fortran(name, length);
    *check = PAPI_hl_read(text);
    free(text);
}

RS_FORTRAN(hl_region_end, HL_REGION_END, const char *name, int *check, int length)
{
    char *text = rs_from_fortran(name, length);
    *check = PAPI_hl_region_end(text);
    free(text);
}

RS_FORTRAN(hl_stop, HL_STOP, int *check)
{
    *check = PAPI_hl_stop();
}
