/* Every reference in a spool is followed here and nowhere else. */
#include "runtime/format/cursor.h"

#include <stdatomic.h>

#include "runtime/base/base.h"

/* Texts are shared: each site names a module whose path may be many times its own size. */
enum { TEXT_USES = 64 };

void rs_cursor_init(struct rs_cursor *cursor, const void *bytes, size_t size)
{
    *cursor = (struct rs_cursor){
        .bytes = bytes, .size = size, .allowance = size, .text_allowance = size * TEXT_USES};
}

static bool is_inside(const struct rs_cursor *cursor, rs_ref ref)
{
    return ref % 8 == 0 && ref >= sizeof(struct rs_spool_header) && ref < cursor->size;
}

const void *rs_cursor_at(struct rs_cursor *cursor, rs_ref ref, uint64_t size)
{
    if (!ref)
        return NULL;
    if (!is_inside(cursor, ref) || size > cursor->size - ref || size > cursor->allowance) {
        cursor->damaged = true;
        return NULL;
    }
    cursor->allowance -= size;
    /* Pairs with the release store that linked the object in. */
    atomic_thread_fence(memory_order_acquire);
    return cursor->bytes + ref;
}

const char *rs_cursor_text(struct rs_cursor *cursor, rs_ref ref, size_t limit)
{
    const char *text = rs_cursor_at(cursor, ref, 0);
    if (!text)
        return "";

    size_t room = RS_MIN(RS_MIN(limit, cursor->size - ref), cursor->text_allowance);
    size_t length = strnlen(text, room);
    cursor->text_allowance -= length;
    if (length < room)
        return text;
    cursor->damaged = true;
    return "";
}

bool rs_cursor_next(struct rs_cursor *cursor, rs_ref *ref, void *object, size_t size)
{
    const void *element = rs_cursor_at(cursor, *ref, size);
    rs_ref next;

    if (!element)
        return false;
    memcpy(object, element, size);
    memcpy(&next, object, sizeof next);
    if (next >= *ref) {
        cursor->damaged = true;
        next = 0;
    }
    *ref = next;
    return true;
}
