/*
 * A zlib encoder for byte planes, nine in ten of which are one long run or one repeated pattern.
 *
 * libdeflate hashes every byte inside a match, so it spends most of its time on those planes, and
 * its streams cannot be joined to others. This encoder passes over a match by comparing words, and
 * gives each plane that has real content its own Huffman code. libdeflate does the decoding.
 */
#ifndef RS_DEFLATE_H
#define RS_DEFLATE_H

#include <stddef.h>

enum { RS_MAX_PLANE = 8192 };

/* Working memory. */
struct rs_deflater;

/* To be given to free(). NULL without memory. */
struct rs_deflater *rs_deflater_new(void);

/* The room that `out` needs. */
static inline size_t rs_deflate_bound(size_t size)
{
    return 3 * size + 1024;
}

/* Returns the size of the stream. `size` is from 1 to 2^31, and `plane` from 1 to RS_MAX_PLANE. */
size_t rs_deflate(struct rs_deflater *deflater, const void *in, size_t size, size_t plane,
                  void *out);

#endif
