/* Some rows of every table, in memory. A zeroed set is empty. */
#ifndef RS_ROWS_H
#define RS_ROWS_H

#include "runtime/base/base.h"
#include "runtime/format/tables.h"

struct rs_rows {
    struct rs_row_array {
        void *rows;
        size_t count, capacity;
    } of[RS_TABLE_COUNT];
    char **texts; /* those that the set owns */
    size_t text_count, text_capacity;
    int error; /* -ENOMEM once a row or a text has been lost */
};

/* Copies a row, but not its texts. Returns where it is until the next one comes, or NULL. */
void *rs_rows_add(struct rs_rows *set, enum rs_table_id table, const void *row);

static inline void rs_rows_note(struct rs_rows *set, int64_t rank, const char *code,
                                const char *message)
{
    rs_rows_add(set, RS_TABLE_DIAGNOSTICS, &(struct rs_diagnostic_row){rank, code, message});
}

/* A text that lasts as long as the set; empty after a failure. */
RS_PRINTF(2) const char *rs_rows_text(struct rs_rows *set, const char *format, ...);

/* Sorts a table and lets `absorb`, unless NULL, fold each row into the first that equals it. */
void rs_rows_sort(struct rs_rows *set, enum rs_table_id table,
                  int (*compare)(const void *, const void *),
                  void (*absorb)(void *into, const void *row));

void rs_rows_free(struct rs_rows *set);

/* The sum of two counts that came from a file: it wraps where a plain sum would be undefined. */
static inline int64_t rs_sum(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

#endif
