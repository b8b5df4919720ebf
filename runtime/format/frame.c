/* Makes and checks frames, and writes them to a file. */
#include "runtime/format/frame.h"

#include <libdeflate.h>
#include <sys/resource.h>
#include <unistd.h>

#include "runtime/base/base.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(void *) == 8,
               "spools and packs are the memory of a 64-bit little-endian machine");

static uint32_t frame_crc(const struct rs_frame *frame)
{
    return libdeflate_crc32(0, frame, offsetof(struct rs_frame, frame_crc));
}

struct rs_frame rs_frame_make(const struct rs_block *block)
{
    struct rs_frame frame = {.table = block->table,
                             .count = block->count,
                             .first_row = block->first_row,
                             .text_size = block->text_size,
                             .size = block->size,
                             .bytes_crc = libdeflate_crc32(0, block->bytes, block->size)};
    frame.frame_crc = frame_crc(&frame);
    return frame;
}

int rs_frame_parse(const struct rs_frame *frame, struct rs_block *block)
{
    if (frame->frame_crc != frame_crc(frame) || frame->first_row < 0)
        return -EBADMSG;
    if (frame->table != RS_FRAME_END &&
        (frame->table >= RS_TABLE_COUNT || !frame->count || !frame->size ||
         frame->first_row % RS_CHUNK_ROWS + frame->count > RS_CHUNK_ROWS ||
         frame->size > RS_MAX_FRAME_BYTES))
        return -EBADMSG;
    *block = (struct rs_block){.table = frame->table,
                               .first_row = frame->first_row,
                               .count = frame->count,
                               .text_size = frame->text_size,
                               .size = frame->size};
    return 0;
}

int rs_frame_attach(const struct rs_frame *frame, struct rs_block *block, const void *bytes)
{
    if (frame->bytes_crc != libdeflate_crc32(0, bytes, frame->size))
        return -EBADMSG;
    block->bytes = bytes;
    return 0;
}

static int append(struct rs_sink *sink, const void *bytes, size_t size)
{
    struct rs_pack_file *file = (struct rs_pack_file *)sink;

    /* A write at the limit would raise SIGXFSZ in the application. */
    if (size > file->limit - file->size)
        return -EFBIG;
    for (const char *at = bytes, *end = at + size; at < end;) {
        ssize_t written = TEMP_FAILURE_RETRY(pwrite(file->fd, at, end - at, file->size));
        if (written <= 0)
            return written ? -errno : -ENOSPC;
        at += written;
        file->size += written;
    }
    return 0;
}

int rs_pack_begin(struct rs_pack_file *file, int fd)
{
    struct rs_pack_header header = {RS_PACK_MAGIC, RS_PACK_VERSION, RS_CHUNK_ROWS};
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};

    getrlimit(RLIMIT_FSIZE, &limit);
    *file = (struct rs_pack_file){.sink = {append}, .fd = fd, .limit = limit.rlim_cur};
    return append(&file->sink, &header, sizeof header);
}

int rs_pack_end(struct rs_pack_file *file)
{
    struct rs_frame end = rs_frame_make(
        &(struct rs_block){.table = (enum rs_table_id)RS_FRAME_END, .first_row = file->size});
    return append(&file->sink, &end, sizeof end);
}
