/* Growing arrays of rows that remember a failure, so that those who fill them need not. */
#include "runtime/format/rows.h"

#include <stdarg.h>
#include <stdio.h>

void *rs_rows_add(struct rs_rows *set, enum rs_table_id table, const void *row)
{
    struct rs_row_array *array = &set->of[table];
    size_t size = rs_tables[table].row_size;

    if (rs_reserve(&array->rows, &array->capacity, array->count + 1, size)) {
        set->error = -ENOMEM;
        return NULL;
    }
    return memcpy((char *)array->rows + array->count++ * size, row, size);
}

const char *rs_rows_text(struct rs_rows *set, const char *format, ...)
{
    va_list arguments;
    int length = -1;

    va_start(arguments, format);
    if (!rs_reserve(&set->texts, &set->text_capacity, set->text_count + 1, sizeof(char *)))
        length = vasprintf(&set->texts[set->text_count], format, arguments);
    va_end(arguments);
    if (length >= 0)
        return set->texts[set->text_count++];
    set->error = -ENOMEM;
    return "";
}

void rs_rows_sort(struct rs_rows *set, enum rs_table_id table,
                  int (*compare)(const void *, const void *),
                  void (*absorb)(void *into, const void *row))
{
    struct rs_row_array *array = &set->of[table];
    size_t size = rs_tables[table].row_size;

    if (array->count < 2)
        return;
    qsort(array->rows, array->count, size, compare);
    if (!absorb)
        return;

    char *kept = array->rows, *end = kept + array->count * size;
    for (char *row = kept + size; row < end; row += size) {
        if (compare(kept, row) == 0) {
            absorb(kept, row);
            array->count--;
        } else {
            kept += size;
            memmove(kept, row, size);
        }
    }
}

void rs_rows_free(struct rs_rows *set)
{
    for (size_t table = 0; table < RS_TABLE_COUNT; table++)
        free(set->of[table].rows);
    for (size_t i = 0; i < set->text_count; i++)
        free(set->texts[i]);
    free(set->texts);
    *set = (struct rs_rows){0};
}
