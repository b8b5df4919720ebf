/* Reads a pack: one pass over the frames finds their order, then blocks are fetched on demand. */
#include "runtime/format/pack.h"

#include <unistd.h>

#include "runtime/format/frame.h"
#include "runtime/format/rows.h"

struct place {
    int64_t first_row;
    uint64_t offset; /* of the frame */
    uint32_t count, size;
};

struct index {
    struct place *places;
    size_t count, capacity, next;
    int64_t rows;
};

struct rs_pack {
    int fd;
    struct index tables[RS_TABLE_COUNT];
    char *buffer;
    size_t capacity;
};

const char *rs_format_error(int error)
{
    switch (-error) {
    case ENOEXEC:
        return "not a Rankscope spool or pack";
    case EPROTONOSUPPORT:
        return "written by a newer version of Rankscope";
    case ENODATA:
        return "truncated";
    case EBADMSG:
        return "corrupt";
    default:
        return strerror(-error);
    }
}

static int read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t got =
            TEMP_FAILURE_RETRY(pread(fd, (char *)buffer + done, size - done, offset + done));
        if (got <= 0)
            return got ? -errno : -ENODATA;
        done += got;
    }
    return 0;
}

static int check_header(int fd)
{
    struct rs_pack_header header = {0};
    int error = read_at(fd, &header, sizeof header, 0);

    if (error && (error != -ENODATA || !header.magic[0]))
        return error;
    if (memcmp(header.magic, RS_PACK_MAGIC, sizeof header.magic) != 0)
        return -ENOEXEC;
    if (error)
        return error;
    if (header.version > RS_PACK_VERSION)
        return -EPROTONOSUPPORT;
    return header.version && header.chunk_rows == RS_CHUNK_ROWS ? 0 : -EBADMSG;
}

static int find_frames(struct rs_pack *pack)
{
    for (uint64_t offset = sizeof(struct rs_pack_header);;) {
        struct rs_frame frame;
        struct rs_block block;
        int error = read_at(pack->fd, &frame, sizeof frame, offset);
        if (!error)
            error = rs_frame_parse(&frame, &block);
        if (error)
            return error;
        if (frame.table == RS_FRAME_END)
            return (uint64_t)frame.first_row == offset ? 0 : -EBADMSG;

        struct index *index = &pack->tables[block.table];
        if (rs_reserve(&index->places, &index->capacity, index->count + 1, sizeof(struct place)))
            return -ENOMEM;
        index->places[index->count++] =
            (struct place){block.first_row, offset, block.count, block.size};
        offset += sizeof frame + block.size;
    }
}

static int by_first_row(const void *a, const void *b)
{
    return RS_ORDER(((const struct place *)a)->first_row, ((const struct place *)b)->first_row);
}

static int put_in_order(struct index *index)
{
    if (index->count)
        qsort(index->places, index->count, sizeof(struct place), by_first_row);
    for (size_t i = 0; i < index->count; i++) {
        if (index->places[i].first_row != index->rows)
            return -EBADMSG;
        index->rows += index->places[i].count;
    }
    return 0;
}

int rs_pack_open(struct rs_pack **result, int fd)
{
    struct rs_pack *pack = calloc(1, sizeof *pack);
    if (!pack)
        return -ENOMEM;
    pack->fd = fd;

    int error = check_header(fd);
    if (!error)
        error = find_frames(pack);
    for (size_t table = 0; !error && table < RS_TABLE_COUNT; table++)
        error = put_in_order(&pack->tables[table]);
    if (!error && pack->tables[RS_TABLE_JOB].rows != 1)
        error = -EBADMSG;
    if (error)
        rs_pack_close(pack);
    *result = error ? NULL : pack;
    return error;
}

int64_t rs_pack_rows(const struct rs_pack *pack, enum rs_table_id table)
{
    return pack->tables[table].rows;
}

int rs_pack_next(struct rs_pack *pack, enum rs_table_id table, struct rs_block *block)
{
    struct index *index = &pack->tables[table];
    struct rs_frame frame;

    if (index->next == index->count) {
        index->next = 0;
        return 0;
    }
    const struct place *place = &index->places[index->next++];
    size_t size = sizeof frame + place->size;
    if (rs_reserve(&pack->buffer, &pack->capacity, size, 1))
        return -ENOMEM;
    int error = read_at(pack->fd, pack->buffer, size, place->offset);
    if (error)
        return error;

    /* The file may have changed since it was indexed. */
    memcpy(&frame, pack->buffer, sizeof frame);
    if (rs_frame_parse(&frame, block) || block->table != table || block->size != place->size ||
        block->first_row != place->first_row || block->count != place->count ||
        rs_frame_attach(&frame, block, pack->buffer + sizeof frame))
        return -EBADMSG;
    return 1;
}

void rs_pack_close(struct rs_pack *pack)
{
    if (!pack)
        return;
    for (size_t table = 0; table < RS_TABLE_COUNT; table++)
        free(pack->tables[table].places);
    free(pack->buffer);
    free(pack);
}
