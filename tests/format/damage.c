/* Spools that are foreign, newer, truncated or corrupt are refused, or salvaged and said to be. */
#include "tests/unit.h"

#include "tests/format/job.h"

/* Reads from a copy of exactly that size, so that ASan sees a byte too many. */
static int try(const void *bytes, size_t size, struct rs_rows *rows)
{
    void *copy = malloc(size ? size : 1);

    assert_non_null(copy);
    int error = rows_of_spool(memcpy(copy, bytes, size), size, false, rows);
    check_references(rows);
    free(copy);
    return error;
}

static void assert_refused(const struct builder *builder, int error)
{
    struct rs_rows rows;
    assert_int_equal(try(builder->header, builder->header->used, &rows), error);
}

static struct rs_rows salvage(struct builder *builder)
{
    struct rs_rows rows;

    assert_int_equal(try(builder->header, builder->header->used, &rows), 0);
    assert_non_null(strstr(diagnostic(&rows, "spool-damaged"), "corrupt"));
    assert_int_equal(ROWS(rows, rs_job_row, JOB)->complete, 0);
    builder_free(builder);
    return rows;
}

static void each_refusal_has_its_own_code(void **state)
{
    (void)state;
    struct builder builder = builder_ring(0, 1, "n0", 1);
    struct rs_spool_header *header = builder.header, sound = *header;

    header->rank = 1;
    assert_refused(&builder, -EBADMSG);
    *header = sound;
    strcpy(header->job, "../x");
    assert_refused(&builder, -EBADMSG);
    *header = sound;
    header->later_pairs[0] = header->first_pair;
    assert_refused(&builder, -EBADMSG);
    header->version++;
    assert_refused(&builder, -EPROTONOSUPPORT);
    header->magic[0] = 'X';
    assert_refused(&builder, -ENOEXEC);
    memset(header->magic, 0, sizeof header->magic);
    assert_refused(&builder, -ENODATA);
    builder_free(&builder);
}

static void every_truncation_is_refused_or_named(void **state)
{
    (void)state;
    struct builder builder = builder_ring(0, 1, "n0", 40);
    struct rs_rows rows;

    for (size_t size = 0; size < builder.header->used; size += 7) {
        int error = try(builder.header, size, &rows);
        if (size < sizeof *builder.header) {
            assert_int_equal(error, -ENODATA);
        } else {
            assert_non_null(strstr(diagnostic(&rows, "spool-damaged"), "truncated"));
            assert_int_equal(ROWS(rows, rs_job_row, JOB)->complete, 0);
        }
        rs_rows_free(&rows);
    }
    builder_free(&builder);
}

static void a_trace_is_kept_up_to_the_record_that_makes_no_sense(void **state)
{
    (void)state;
    struct builder builder = builder_new(1 << 16, 0, 1, "n0");
    struct built_thread *thread = builder_thread(&builder, 0);
    struct built_site *site = builder_site(&builder, thread, "MPI_Wait", "wait", 0);

    for (uint64_t i = 0; i < 10; i++)
        builder_call(&builder, thread, site, (struct built_call){.start = 5000 + i});
    thread->trace.newest->words[thread->trace.filled - 3] |= 0x100 << RS_TRACE_SITE_SHIFT;
    struct rs_rows rows = salvage(&builder);
    assert_int_equal(COUNT(rows, TRACE_CALLS), 7);
    assert_int_equal(ROWS(rows, rs_call_row, CALLS)->count, 10);
    rs_rows_free(&rows);
}

static void a_list_that_loops_ends(void **state)
{
    (void)state;
    struct builder builder = builder_new(1 << 16, 0, 1, "n0");
    struct built_thread *thread = builder_thread(&builder, 0);

    thread->spool.next = builder.header->threads;
    struct rs_rows rows = salvage(&builder);
    assert_int_equal(COUNT(rows, THREADS), 1);
    rs_rows_free(&rows);
}

static void threads_that_share_their_lists_cannot_multiply_them(void **state)
{
    (void)state;
    struct builder builder = builder_new(1 << 20, 0, 1, "n0");
    struct built_thread *first = builder_thread(&builder, 0);

    for (uint64_t i = 0; i < 1000; i++)
        builder_call(&builder, first, builder_site(&builder, first, "MPI_Wait", "wait", i),
                     (struct built_call){.start = 5000 + i});
    for (int number = 1; number < 1000; number++) {
        struct built_thread *thread = builder_thread(&builder, number);
        thread->spool.sites = first->spool.sites;
        thread->spool.trace = first->spool.trace;
    }
    size_t room = builder.header->used / sizeof(struct rs_spool_site);
    struct rs_rows rows = salvage(&builder);
    assert_in_range(COUNT(rows, CALLS), 1000, room);
    rs_rows_free(&rows);
}

static void random_corruption_never_gives_a_dangling_number(void **state)
{
    (void)state;
    uint64_t seed = 1;
    int salvaged = 0;

    for (int round = 0; round < 1500; round++) {
        struct builder builder = builder_ring(0, 2, "n0", 40);
        uint64_t size = builder.header->used, *words = (uint64_t *)builder.header;
        struct rs_rows rows;

        builder.header->finalized = round % 2;
        for (uint64_t left = 1 + random_below(&seed, 12); left; left--) {
            uint64_t values[] = {random_below(&seed, size) & ~7, random_below(&seed, UINT64_MAX),
                                 random_below(&seed, 5), UINT64_MAX};
            words[random_below(&seed, size / 8)] = values[random_below(&seed, RS_COUNT(values))];
        }
        if (try(builder.header, size, &rows) == 0)
            salvaged += *diagnostic(&rows, "spool-damaged") != '\0';
        rs_rows_free(&rows);
        builder_free(&builder);
    }
    assert_true(salvaged > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_refusal_has_its_own_code),
        cmocka_unit_test(every_truncation_is_refused_or_named),
        cmocka_unit_test(a_trace_is_kept_up_to_the_record_that_makes_no_sense),
        cmocka_unit_test(a_list_that_loops_ends),
        cmocka_unit_test(threads_that_share_their_lists_cannot_multiply_them),
        cmocka_unit_test(random_corruption_never_gives_a_dangling_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
