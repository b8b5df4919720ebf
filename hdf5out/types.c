/* The HDF5 types of rows and columns, and the texts that they may hold. */
#include "hdf5out/types.h"

static hid_t text_type(void)
{
    hid_t type = H5Tcopy(H5T_C_S1);

    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

hid_t rs_h5_column_type(enum rs_column_type type)
{
    const hid_t numbers[] = {
        [RS_INT32] = H5T_NATIVE_INT32,
        [RS_INT64] = H5T_NATIVE_INT64,
        [RS_UINT64] = H5T_NATIVE_UINT64,
        [RS_DOUBLE] = H5T_NATIVE_DOUBLE,
    };
    return type == RS_TEXT ? text_type() : H5Tcopy(numbers[type]);
}

hid_t rs_h5_row_type(const struct rs_table *table)
{
    hid_t row = H5Tcreate(H5T_COMPOUND, table->row_size);

    for (size_t i = 0; row >= 0 && i < table->column_count; i++) {
        const struct rs_column *column = &table->columns[i];
        hid_t type = rs_h5_column_type(column->type);
        if (H5Tinsert(row, column->name, column->offset, type) < 0) {
            H5Tclose(row);
            row = H5I_INVALID_HID;
        }
        H5Tclose(type);
    }
    return row;
}

/* 0 for what is no character. glibc's converters would let through values past U+10FFFF. */
static int character_size(const unsigned char *bytes)
{
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    int size = __builtin_clz(~((uint32_t)bytes[0] << 24));
    uint32_t value = bytes[0] & (0x7f >> size);

    if (size < 2 || size > 4)
        return size == 0;
    for (int i = 1; i < size; i++) {
        if (bytes[i] >> 6 != 2)
            return 0;
        value = value << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = value >= 0xd800 && value <= 0xdfff;
    return value >= smallest[size] && value <= 0x10ffff && !surrogate ? size : 0;
}

char *rs_mend_utf8(char *text)
{
    for (char *at = text; *at;) {
        int size = character_size((unsigned char *)at);
        if (!size)
            *at = '?';
        at += size;
    }
    return text;
}
