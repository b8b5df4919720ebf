/* The Fortran routines that describe: events, clocks, the machine and the process. */
#include "runtime/papi/fortran/binding.h"

/* ---- Events ---- */

RS_FORTRAN(query_event, QUERY_EVENT, const int *code, int *check)
{
    *check = PAPI_query_event(*code);
}

RS_FORTRAN(query_named_event, QUERY_NAMED_EVENT, const char *name, int *check, int length)
{
    char *text = rs_from_fortran(name, length);
    *check = PAPI_query_named_event(text);
    free(text);
}

RS_FORTRAN(enum_event, ENUM_EVENT, int *code, const int *modifier, int *check)
{
    *check = PAPI_enum_event(code, *modifier);
}

RS_FORTRAN(event_name_to_code, EVENT_NAME_TO_CODE, const char *name, int *code, int *check,
           int length)
{
    char *text = rs_from_fortran(name, length);
    *check = PAPI_event_name_to_code(text, code);
    free(text);
}

RS_FORTRAN(event_code_to_name, EVENT_CODE_TO_NAME, const int *code, char *name, int *check,
           int length)
{
    char text[PAPI_MAX_STR_LEN] = "";
    *check = PAPI_event_code_to_name(*code, text);
    rs_to_fortran(name, length, text);
}

RS_FORTRAN(get_event_info, GET_EVENT_INFO, const int *code, char *symbol, char *long_descr,
           char *short_descr, int *count, char *note, const int *flags, int *check,
           int symbol_length, int long_length, int short_length, int note_length)
{
    (void)flags; /* PAPI_event_info_t has none */
    PAPI_event_info_t info;
    *check = rs_papi_event_info(*code, &info);
    if (*check != PAPI_OK)
        return;
    rs_to_fortran(symbol, symbol_length, info.symbol);
    rs_to_fortran(long_descr, long_length, info.long_descr);
    rs_to_fortran(short_descr, short_length, info.short_descr);
    rs_to_fortran(note, note_length, info.note);
    *count = (int)info.count;
}

RS_FORTRAN(num_hwctrs, NUM_HWCTRS, int *count)
{
    *count = PAPI_num_hwctrs();
}

RS_FORTRAN(num_cmp_hwctrs, NUM_CMP_HWCTRS, const int *component, int *count)
{
    *count = PAPI_num_cmp_hwctrs(*component);
}

/* ---- Clocks ---- */

RS_FORTRAN(get_real_cyc, GET_REAL_CYC, long long *time)
{
    *time = PAPI_get_real_cyc();
}

RS_FORTRAN(get_real_nsec, GET_REAL_NSEC, long long *time)
{
    *time = PAPI_get_real_nsec();
}

RS_FORTRAN(get_real_usec, GET_REAL_USEC, long long *time)
{
    *time = PAPI_get_real_usec();
}

RS_FORTRAN(get_virt_cyc, GET_VIRT_CYC, long long *time)
{
    *time = PAPI_get_virt_cyc();
}

RS_FORTRAN(get_virt_usec, GET_VIRT_USEC, long long *time)
{
    *time = PAPI_get_virt_usec();
}

RS_FORTRAN(get_clockrate, GET_CLOCKRATE, int *mhz)
{
    *mhz = PAPI_get_opt(PAPI_CLOCKRATE, NULL);
}

/* ---- The process ---- */

RS_FORTRAN(get_dmem_info, GET_DMEM_INFO, PAPI_dmem_info_t *info, int *check)
{
    *check = PAPI_get_dmem_info(info);
}

RS_FORTRAN(get_exe_info, GET_EXE_INFO, char *fullname, char *name, long long *text_start,
           long long *text_end, long long *data_start, long long *data_end, long long *bss_start,
           long long *bss_end, int *check, int fullname_length, int name_length)
{
    const PAPI_exe_info_t *info = PAPI_get_executable_info();
    rs_to_fortran(fullname, fullname_length, info->fullname);
    rs_to_fortran(name, name_length, info->address_info.name);
    *text_start = (intptr_t)info->address_info.text_start;
    *text_end = (intptr_t)info->address_info.text_end;
    *data_start = (intptr_t)info->address_info.data_start;
    *data_end = (intptr_t)info->address_info.data_end;
    *bss_start = (intptr_t)info->address_info.bss_start;
    *bss_end = (intptr_t)info->address_info.bss_end;
    *check = PAPI_OK;
}

RS_FORTRAN(get_preload, GET_PRELOAD, char *variable, int *check, int length)
{
    PAPI_option_t option;
    *check = PAPI_get_opt(PAPI_PRELOAD, &option);
    if (*check == PAPI_OK)
        rs_to_fortran(variable, length, option.preload.lib_preload_env);
}

/* ---- The machine ---- */

RS_FORTRAN(get_hardware_info, GET_HARDWARE_INFO, int *ncpu, int *nnodes, int *totalcpus,
           int *vendor, char *vendor_string, int *model, char *model_string, float *revision,
           float *mhz, int vendor_length, int model_length)
{
    static const PAPI_hw_info_t unknown;
    const PAPI_hw_info_t *info = PAPI_get_hardware_info();
    info = info ? info : &unknown;
    *ncpu = info->ncpu;
    *nnodes = info->nnodes;
    *totalcpus = info->totalcpus;
    *vendor = info->vendor;
    *model = info->model;
    *revision = info->revision;
    *mhz = info->mhz;
    rs_to_fortran(vendor_string, vendor_length, info->vendor_string);
    rs_to_fortran(model_string, model_length, info->model_string);
}

/* Fortran knows a type of device by an integer. There is one type, so that is 0. */
static void *device_type(int index)
{
    void *handle = NULL;
    if (index == 0)
        PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__FIRST, &handle);
    return handle;
}

RS_FORTRAN(enum_dev_type, ENUM_DEV_TYPE, const int *modifier, int *index, int *check)
{
    void *handle;
    *check = PAPI_enum_dev_type(*modifier, &handle);
    if (*check == PAPI_OK)
        *index = 0;
}

RS_FORTRAN(get_dev_type_attr, GET_DEV_TYPE_ATTR, const int *index, const int *attribute, int *value,
           char *string, int *check, int length)
{
    bool is_text = *attribute == PAPI_DEV_TYPE_ATTR__CHAR_NAME ||
                   *attribute == PAPI_DEV_TYPE_ATTR__CHAR_STATUS;
    const char *text = NULL;
    *check =
        PAPI_get_dev_type_attr(device_type(*index), *attribute, is_text ? (void *)&text : value);
    if (text)
        rs_to_fortran(string, length, text);
}

RS_FORTRAN(get_dev_attr, GET_DEV_ATTR, const int *index, const int *id, const int *attribute,
           int *value, char *string, int *check, int length)
{
    bool is_text = *attribute == PAPI_DEV_ATTR__CPU_CHAR_NAME;
    const char *text = NULL;
    *check =
        PAPI_get_dev_attr(device_type(*index), *id, *attribute, is_text ? (void *)&text : value);
    if (text)
        rs_to_fortran(string, length, text);
}
