/*
 * Preloaded, it meddles with the rank's part in the merge, and leaves the file "meddled". With
 *
 *     DENIES  the rank gets no memory for the meeting
 *     LOSES   UCX loses each piece
 *     HOLDS   the rank stands still for 4 s as it deflates its first piece
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stddef.h>
#include <unistd.h>

static int is_first_time(void)
{
    return close(open("meddled", O_WRONLY | O_CREAT | O_EXCL, 0600)) == 0;
}

#if defined DENIES
enum { PIECE = 256 << 10 };

void *__libc_calloc(size_t count, size_t size);

void *calloc(size_t count, size_t size)
{
    int is_meeting = count == 1 && size > PIECE && size < PIECE + 1024;

    return is_meeting && is_first_time() ? NULL : __libc_calloc(count, size);
}
#elif defined LOSES
/* A null pointer says that the message has been received. */
void *ucp_tag_send_sync_nbx(void)
{
    is_first_time();
    return NULL;
}
#else
size_t libdeflate_zlib_compress(void *compressor, const void *in, size_t size, void *out,
                                size_t room)
{
    __typeof__(libdeflate_zlib_compress) *real =
        dlsym(dlopen("libdeflate.so.0", RTLD_LAZY), __func__);

    if (is_first_time())
        sleep(4);
    return real(compressor, in, size, out, room);
}
#endif
