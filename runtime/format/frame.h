/* The bytes of a pack: a header, frames, and an end frame. Private to the format and its tests. */
#ifndef RS_FRAME_H
#define RS_FRAME_H

#include "runtime/format/pack.h"

struct rs_pack_header {
    char magic[8];
    uint32_t version;
    uint32_t chunk_rows;
};

/* As in struct rs_block; `size` bytes follow. */
struct rs_frame {
    uint32_t table;
    uint32_t count;
    int64_t first_row; /* in the end frame, its own offset */
    uint32_t text_size, size;
    uint32_t bytes_crc;
    uint32_t frame_crc; /* of all of the above */
};

enum {
    RS_FRAME_END = 255, /* in place of a table */
    RS_MAX_FRAME_BYTES = 2 * RS_MAX_TEXT,
};

/* The frame of a block, whose table may be RS_FRAME_END. */
struct rs_frame rs_frame_make(const struct rs_block *block);

/* Checks a frame and describes its block, without the bytes. Returns 0 or -EBADMSG. */
int rs_frame_parse(const struct rs_frame *frame, struct rs_block *block);

/* Gives a parsed block its bytes if they are those of the frame. Returns 0 or -EBADMSG. */
int rs_frame_attach(const struct rs_frame *frame, struct rs_block *block, const void *bytes);

#endif
