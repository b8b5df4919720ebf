/*
 * Preloaded, it meddles with the rank's part in the merge, and leaves the file "meddled". With
 *
 *     DENIES    the rank gets no memory to deflate its spool
 *     LOSES     UCX loses each piece
 *     DEFLATES  the rank stands still for 4 s as it deflates its first piece
 *     SENDS     and with this as it sends its second
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

/* Both libraries are out of RTLD_NEXT's sight, or may be. */
#define REAL(library, name) ((__typeof__(name) *)dlsym(dlopen(library, RTLD_LAZY), #name))

static void *leave_mark(void)
{
    close(creat("meddled", 0600));
    return NULL;
}

#if defined DENIES
void *libdeflate_alloc_compressor(void)
{
    return leave_mark();
}
#elif defined LOSES
/* A null pointer says that the message has been received. */
void *ucp_tag_send_sync_nbx(void)
{
    return leave_mark();
}
#else
static void stand_still_at(int time)
{
    static int times;

    if (++times == time) {
        leave_mark();
        sleep(4);
    }
}

#ifdef DEFLATES
size_t libdeflate_zlib_compress(void *state, const void *in, size_t size, void *out, size_t room)
{
    stand_still_at(1);
    return REAL("libdeflate.so.0", libdeflate_zlib_compress)(state, in, size, out, room);
}
#else
void *ucp_tag_send_sync_nbx(void *to, const void *bytes, size_t size, uint64_t tag, void *how)
{
    stand_still_at(2);
    return REAL("libucp.so.0", ucp_tag_send_sync_nbx)(to, bytes, size, tag, how);
}
#endif
#endif
