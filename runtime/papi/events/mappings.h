/* The data that says how each CPU counts the presets. */
#ifndef RS_PAPI_MAPPINGS_H
#define RS_PAPI_MAPPINGS_H

struct rs_mapping {
    int preset; /* its code; 0 ends a table */
    /* Native events and other presets, with numbers, + - * and brackets, all between spaces. */
    const char *formula;
};

/* Earlier tables are tried first. Ends with a table that has no mappings. */
extern const struct rs_mapping_table {
    const char *pmus; /* libpfm4's names for the CPUs, between spaces; NULL for any CPU */
    const struct rs_mapping *mappings;
} rs_mapping_tables[];

#endif
