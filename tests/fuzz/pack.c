/*
 * Any bytes as a pack. Checksums would stop nearly every mutation, so the input is also read with
 * its frames mended, and their frames alone as a catalog.
 */
#include <libdeflate.h>
#include <unistd.h>

#include "runtime/format/catalog.h"
#include "runtime/format/frame.h"
#include "tests/format/job.h"

enum { ZLIB_FIRST_BYTE = 0x78 };

static void read_pack(int fd)
{
    struct rs_rows rows;

    rows_of_pack(fd, &rows);
    rs_rows_free(&rows);
    close(fd);
}

/* Bytes that are no zlib stream become the end of the block's content. */
static void compress(struct rs_block *block)
{
    static struct libdeflate_compressor *compressor;
    static char plain[1 << 16], packed[2 << 16];
    size_t size = block->count * rs_tables[block->table].row_size + block->text_size;

    if (size > sizeof plain)
        return;
    if (!compressor)
        compressor = libdeflate_alloc_compressor(1);
    size_t given = RS_MIN(size, block->size);
    memset(plain, 0, size);
    memcpy(plain + size - given, block->bytes, given);
    block->size = libdeflate_zlib_compress(compressor, plain, size, packed, sizeof packed);
    block->bytes = packed;
}

static void mend(const uint8_t *at, const uint8_t *end, struct rs_memory_sink *mended)
{
    struct rs_frame frame;

    while ((size_t)(end - at) > sizeof frame) {
        memcpy(&frame, at, sizeof frame);
        at += sizeof frame;
        struct rs_block block = {.table = frame.table % RS_TABLE_COUNT,
                                 .first_row = frame.first_row,
                                 .count = frame.count,
                                 .text_size = frame.text_size,
                                 .bytes = at,
                                 .size = RS_MIN(frame.size, (size_t)(end - at))};
        bool is_plain = *at != ZLIB_FIRST_BYTE;
        at += block.size;
        if (is_plain)
            compress(&block);
        frame = rs_frame_make(&block);
        rs_memory_put(&mended->sink, &frame, sizeof frame);
        rs_memory_put(&mended->sink, block.bytes, block.size);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct rs_memory_sink mended = RS_MEMORY_SINK;
    struct rs_catalog catalog = {0};
    struct rs_pack_file file;

    read_pack(file_of(bytes, size));
    if (size < sizeof(struct rs_pack_header))
        return 0;
    mend(bytes + sizeof(struct rs_pack_header), bytes + size, &mended);
    if (mended.size) {
        rs_pack_begin(&file, file_of("", 0));
        file.sink.put(&file.sink, mended.bytes, mended.size);
        rs_pack_end(&file);
        read_pack(file.fd);
    }
    rs_catalog_absorb(&catalog, mended.bytes, mended.size);
    rs_catalog_free(&catalog);
    free(mended.bytes);
    return 0;
}
