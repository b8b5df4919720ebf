/*
 * What the ranks of a job share: the job itself, and its nodes, topologies, sites and events, each
 * once, numbered in the order of their arrival.
 *
 * A catalog travels as the frames of those five tables. Catalogs are reduced up a tree, and the
 * result is broadcast so that every rank can write its own rows with job-wide numbers.
 */
#ifndef RS_CATALOG_H
#define RS_CATALOG_H

#include "runtime/base/map.h"
#include "runtime/format/emitter.h"
#include "runtime/format/rows.h"

enum { RS_CATALOG_TABLES = RS_TABLE_EVENTS + 1 };

/* A zeroed catalog is empty. It owns its texts. After a failure it can only be freed. */
struct rs_catalog {
    struct rs_rows rows;
    struct rs_map index[RS_CATALOG_TABLES]; /* from a row's hash to its number plus 1 */
};

/* Adds those five tables of one rank or of several. Returns 0 or -ENOMEM. */
int rs_catalog_add(struct rs_catalog *catalog, const struct rs_rows *rows);

/* The same from frames. Returns 0, -ENOMEM or -EBADMSG. */
int rs_catalog_absorb(struct rs_catalog *catalog, const void *frames, size_t size);

/* Returns the emitter's error. Who absorbs a catalog without topologies knows of none. */
int rs_catalog_emit(const struct rs_catalog *catalog, struct rs_emitter *emitter,
                    bool with_topologies);

/* The number of the node, topology, site or event that `row` describes, or -1. */
int32_t rs_catalog_find(const struct rs_catalog *catalog, enum rs_table_id table, const void *row);

/* NULL while the catalog is empty. */
struct rs_job_row *rs_catalog_job(const struct rs_catalog *catalog);

void rs_catalog_free(struct rs_catalog *catalog);

#endif
