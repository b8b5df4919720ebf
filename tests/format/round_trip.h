/* Our encoder against libdeflate's decoder, in buffers of exactly the stated sizes. */
#ifndef RS_TESTS_ROUND_TRIP_H
#define RS_TESTS_ROUND_TRIP_H

#include <libdeflate.h>

#include "runtime/base/base.h"
#include "runtime/format/deflate.h"

/* Returns the size of the stream. Aborts unless all of it decodes to the same bytes. */
static inline size_t round_trip(const void *bytes, size_t size, size_t plane)
{
    struct libdeflate_decompressor *decoder = libdeflate_alloc_decompressor();
    struct rs_deflater *encoder = rs_deflater_new();
    char *plain = malloc(size), *stream = malloc(rs_deflate_bound(size));
    size_t consumed;

    if (!decoder || !encoder || !plain || !stream)
        abort();
    size_t written = rs_deflate(encoder, memcpy(plain, bytes, size), size, plane, stream);
    memset(plain, 0x55, size);
    if (libdeflate_zlib_decompress_ex(decoder, stream, written, plain, size, &consumed, NULL) ||
        consumed != written || memcmp(plain, bytes, size) != 0)
        abort();
    libdeflate_free_decompressor(decoder);
    free(encoder);
    free(plain);
    free(stream);
    return written;
}

#endif
