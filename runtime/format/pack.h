/*
 * The pack: a job's rows on their way to HDF5, as a stream of checksummed frames.
 *
 * Each frame holds one block, which says where in its table it belongs, so frames may come in any
 * order. No block crosses a multiple of RS_CHUNK_ROWS. docs/spool-and-pack.md gives the bytes.
 */
#ifndef RS_PACK_H
#define RS_PACK_H

#include "runtime/format/codec.h"

#define RS_PACK_MAGIC "RSPACK\0"
#define RS_PACK_VERSION 1

/* Where frames go. `put` gets one or more whole frames, and returns 0 or a negative errno. */
struct rs_sink {
    int (*put)(struct rs_sink *sink, const void *frames, size_t size);
};

/* A sink that writes a pack to an empty file, which stays open. It raises no SIGXFSZ. */
struct rs_pack_file {
    struct rs_sink sink;
    int fd;
    uint64_t size, limit;
};

/* Both return 0 or a negative errno. Only a pack that was ended can be opened. */
int rs_pack_begin(struct rs_pack_file *file, int fd);
int rs_pack_end(struct rs_pack_file *file);

/* A pack that is being read. It takes 24 bytes of memory per frame, and one block. */
struct rs_pack;

/*
 * Indexes the pack in `fd`, which must stay open, and checks that it has one job and that no table
 * has gaps. The values in rows are not checked. Returns 0 or
 *   -ENOEXEC          it is no pack
 *   -EPROTONOSUPPORT  it is of a later version
 *   -ENODATA          it is truncated
 *   -EBADMSG          it is corrupt
 * or another negative errno. Spools are refused with the same codes.
 */
int rs_pack_open(struct rs_pack **result, int fd);

/* What such a code means, as words that follow a file's name and a colon. */
const char *rs_format_error(int error);

int64_t rs_pack_rows(const struct rs_pack *pack, enum rs_table_id table);

/*
 * The next block of `table`, in the order of rows, with its checksum verified. Its bytes last until
 * the next call. Returns 1, 0 after the last block (and then starts over), or a negative errno.
 */
int rs_pack_next(struct rs_pack *pack, enum rs_table_id table, struct rs_block *block);

void rs_pack_close(struct rs_pack *pack);

#endif
