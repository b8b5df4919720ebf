/* Rows to frames. */
#include "runtime/format/emitter.h"

#include "runtime/base/base.h"
#include "runtime/format/frame.h"

/* A block ends with the row that takes its texts past this, which keeps every frame small. */
enum { BLOCK_TEXT = 128 << 10 };

static size_t rows_within_text_limit(const struct rs_table *table, const char *rows, size_t count)
{
    size_t taken = 0, text_size = 0;

    for (; taken < count && text_size < BLOCK_TEXT; taken++, rows += table->row_size)
        for (size_t i = 0; i < table->column_count; i++)
            if (table->columns[i].type == RS_TEXT)
                text_size += strlen(*(const char *const *)(rows + table->columns[i].offset));
    return taken;
}

static int emit_block(struct rs_emitter *emitter, struct rs_block *block, const void *rows)
{
    int error = rs_encode(&emitter->codec, block, rows);
    if (error)
        return error;

    struct rs_frame frame = rs_frame_make(block);
    size_t size = sizeof frame + block->size;
    if (rs_reserve(&emitter->frame, &emitter->frame_capacity, size, 1))
        return -ENOMEM;
    memcpy(emitter->frame, &frame, sizeof frame);
    memcpy(emitter->frame + sizeof frame, block->bytes, block->size);
    return emitter->sink->put(emitter->sink, emitter->frame, size);
}

int rs_emit(struct rs_emitter *emitter, enum rs_table_id id, const void *rows, size_t count)
{
    const struct rs_table *table = &rs_tables[id];

    while (count && !emitter->error) {
        struct rs_block block = {.table = id,
                                 .first_row = emitter->next_row[id],
                                 .count = RS_MIN(count, rs_emitter_room(emitter, id))};
        if (rs_table_has_text(table))
            block.count = rows_within_text_limit(table, rows, block.count);
        emitter->error = emit_block(emitter, &block, rows);
        emitter->next_row[id] += block.count;
        rows = (const char *)rows + block.count * table->row_size;
        count -= block.count;
    }
    return emitter->error;
}

void *rs_emitter_stage(struct rs_emitter *emitter)
{
    union trace_row {
        struct rs_trace_call_row call;
        struct rs_trace_message_row message;
        struct rs_trace_counter_row counter;
    };

    if (!emitter->stage)
        emitter->stage = malloc(RS_CHUNK_ROWS * sizeof(union trace_row));
    if (!emitter->stage && !emitter->error)
        emitter->error = -ENOMEM;
    return emitter->error ? NULL : emitter->stage;
}

void rs_emitter_free(struct rs_emitter *emitter)
{
    rs_codec_free(&emitter->codec);
    free(emitter->frame);
    free(emitter->stage);
    *emitter = (struct rs_emitter){0};
}

int rs_memory_put(struct rs_sink *sink, const void *frames, size_t size)
{
    struct rs_memory_sink *memory = (struct rs_memory_sink *)sink;

    if (rs_reserve(&memory->bytes, &memory->capacity, memory->size + size, 1))
        return -ENOMEM;
    memcpy(memory->bytes + memory->size, frames, size);
    memory->size += size;
    return 0;
}
