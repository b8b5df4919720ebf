/*
 * A block is a zlib stream of byte planes: the first byte of every row, then the second, and so on.
 * The planes of text columns are zero, and the texts follow the last plane, row by row.
 */
#include "runtime/format/codec.h"

#include <libdeflate.h>

#include "runtime/base/base.h"

enum { LEVEL = 1, MAX_ROW_WORDS = RS_MAX_ROW_SIZE / 8 };

static const char **text_at(const struct rs_table *table, const void *rows, size_t row,
                            size_t column)
{
    return (const char **)((char *)rows + row * table->row_size + table->columns[column].offset);
}

/* Most planes hold one value throughout. Finding those first makes them a memset each. */
static void shuffle(char *restrict planes, const char *restrict rows, size_t count, size_t row_size)
{
    uint64_t first[MAX_ROW_WORDS], varying[MAX_ROW_WORDS] = {0};

    memcpy(first, rows, row_size);
    for (size_t word = 0; word < row_size / 8; word++) {
        uint64_t value, changes = 0;
        for (size_t row = 1; row < count; row++) {
            memcpy(&value, rows + row * row_size + word * 8, 8);
            changes |= value ^ first[word];
        }
        varying[word] = changes;
    }
    for (size_t byte = 0; byte < row_size; byte++, planes += count) {
        if (!((const char *)varying)[byte])
            memset(planes, rows[byte], count);
        else
            for (size_t row = 0; row < count; row++)
                planes[row] = rows[row * row_size + byte];
    }
}

static void unshuffle(char *restrict rows, const char *restrict planes, size_t count,
                      size_t row_size)
{
    memset(rows, 0, count * row_size);
    for (size_t byte = 0; byte < row_size; byte++, planes += count)
        if (planes[0] || memcmp(planes, planes + 1, count - 1) != 0)
            for (size_t row = 0; row < count; row++)
                rows[row * row_size + byte] = planes[row];
}

/* Replaces the addresses in the planes by zeros, and appends what they point to. */
static int append_texts(struct rs_codec *codec, struct rs_block *block, const void *rows)
{
    const struct rs_table *table = &rs_tables[block->table];
    size_t planes_size = block->count * table->row_size;

    for (size_t row = 0; row < block->count; row++)
        for (size_t column = 0; column < table->column_count; column++) {
            if (table->columns[column].type != RS_TEXT)
                continue;
            const char *text = *text_at(table, rows, row, column);
            size_t size = strlen(text) + 1, at = planes_size + block->text_size;
            if (block->text_size + size > RS_MAX_TEXT)
                return -E2BIG;
            if (rs_reserve(&codec->plain, &codec->plain_capacity, at + size, 1))
                return -ENOMEM;
            memcpy(codec->plain + at, text, size);
            block->text_size += size;
            for (size_t byte = 0; byte < sizeof text; byte++)
                codec->plain[(table->columns[column].offset + byte) * block->count + row] = 0;
        }
    return 0;
}

static int link_texts(const struct rs_block *block, void *rows, const char *text)
{
    const struct rs_table *table = &rs_tables[block->table];
    const char *end = text + block->text_size;

    for (size_t row = 0; row < block->count; row++)
        for (size_t column = 0; column < table->column_count; column++) {
            if (table->columns[column].type != RS_TEXT)
                continue;
            const char *terminator = memchr(text, 0, end - text);
            if (!terminator)
                return -EBADMSG;
            *text_at(table, rows, row, column) = text;
            text = terminator + 1;
        }
    return text == end ? 0 : -EBADMSG;
}

/* Unlike rs_reserve it neither keeps nor touches the memory, most of which is never needed. */
static int make_room(char **buffer, size_t *capacity, size_t size)
{
    if (size > *capacity) {
        free(*buffer);
        *buffer = malloc(size);
        *capacity = *buffer ? size : 0;
    }
    return *buffer ? 0 : -ENOMEM;
}

int rs_encode(struct rs_codec *codec, struct rs_block *block, const void *rows)
{
    const struct rs_table *table = &rs_tables[block->table];
    size_t size = block->count * table->row_size;

    if (!block->count || block->count > RS_CHUNK_ROWS)
        return -E2BIG;
    if (!codec->compressor)
        codec->compressor = libdeflate_alloc_compressor(LEVEL);
    if (!codec->compressor || make_room(&codec->plain, &codec->plain_capacity, size))
        return -ENOMEM;

    shuffle(codec->plain, rows, block->count, table->row_size);
    block->text_size = 0;
    int error = rs_table_has_text(table) ? append_texts(codec, block, rows) : 0;
    if (error)
        return error;
    size += block->text_size;

    size_t bound = libdeflate_zlib_compress_bound(codec->compressor, size);
    if (make_room(&codec->result, &codec->result_capacity, bound))
        return -ENOMEM;
    block->bytes = codec->result;
    block->size =
        libdeflate_zlib_compress(codec->compressor, codec->plain, size, codec->result, bound);
    return 0;
}

int rs_decode(struct rs_codec *codec, const struct rs_block *block, void **rows)
{
    const struct rs_table *table = &rs_tables[block->table];
    size_t planes_size = block->count * table->row_size, size = planes_size + block->text_size;
    bool has_text = rs_table_has_text(table);

    if (!block->count || block->count > RS_CHUNK_ROWS ||
        block->text_size > (has_text ? RS_MAX_TEXT : 0))
        return -EBADMSG;
    if (!codec->decompressor)
        codec->decompressor = libdeflate_alloc_decompressor();
    if (!codec->decompressor || make_room(&codec->plain, &codec->plain_capacity, size) ||
        make_room(&codec->result, &codec->result_capacity, planes_size))
        return -ENOMEM;
    if (libdeflate_zlib_decompress(codec->decompressor, block->bytes, block->size, codec->plain,
                                   size, NULL) != LIBDEFLATE_SUCCESS)
        return -EBADMSG;

    unshuffle(codec->result, codec->plain, block->count, table->row_size);
    *rows = codec->result;
    return has_text ? link_texts(block, *rows, codec->plain + planes_size) : 0;
}

void rs_codec_free(struct rs_codec *codec)
{
    libdeflate_free_compressor(codec->compressor);
    libdeflate_free_decompressor(codec->decompressor);
    free(codec->plain);
    free(codec->result);
    *codec = (struct rs_codec){0};
}
