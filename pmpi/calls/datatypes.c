/* Asks MPI for the size of a derived type each time, since its handle may have been reused. */
#include "pmpi/calls/datatypes.h"

#include "runtime/base/guard.h"

struct rs_map rs_predefined_sizes;

/* We ask after the call, and by then another thread may have freed its type. By handle: */
static struct rs_map freed_at, freed_sizes; /* the latter plus 1 */
static pthread_rwlock_t lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

static uint64_t size_of(MPI_Datatype type)
{
    MPI_Count size = 0;

    if (type && type != MPI_DATATYPE_NULL)
        PMPI_Type_size_x(type, &size);
    return RS_MAX(size, 0);
}

void rs_datatypes_start(void)
{
    /* The common ones; any other is treated as derived. */
    const MPI_Datatype types[] = {
        MPI_DOUBLE,         MPI_INT,
        MPI_BYTE,           MPI_CHAR,
        MPI_FLOAT,          MPI_DOUBLE_PRECISION,
        MPI_INTEGER,        MPI_REAL,
        MPI_REAL8,          MPI_LONG,
        MPI_LONG_LONG,      MPI_UNSIGNED,
        MPI_UNSIGNED_LONG,  MPI_UNSIGNED_LONG_LONG,
        MPI_UNSIGNED_CHAR,  MPI_INT32_T,
        MPI_INT64_T,        MPI_UINT32_T,
        MPI_UINT64_T,       MPI_PACKED,
        MPI_DOUBLE_COMPLEX, MPI_C_DOUBLE_COMPLEX,
        MPI_LOGICAL,
    };

    for (size_t i = 0; i < RS_COUNT(types); i++) {
        uint64_t size = size_of(types[i]);
        if (size)
            rs_map_put(&rs_predefined_sizes, RS_KEY(types[i]), size);
    }
}

void rs_datatypes_keep_size(MPI_Datatype type)
{
    RS_GUARD;
    uint64_t size = size_of(type);

    pthread_rwlock_wrlock(&lock);
    if (rs_map_put(&freed_sizes, RS_KEY(type), size + 1) == 0)
        rs_map_put(&freed_at, RS_KEY(type), rs_ticks());
    pthread_rwlock_unlock(&lock);
}

/* With a count of 0 some libraries accept any type, so it is not looked at. */
uint64_t rs_derived_bytes(MPI_Count count, MPI_Datatype type, uint64_t entered)
{
    if (count <= 0)
        return 0;
    if (!rs_threaded)
        return count * size_of(type);

    pthread_rwlock_rdlock(&lock);
    uint64_t size = rs_map_get(&freed_at, RS_KEY(type)) > entered
                        ? rs_map_get(&freed_sizes, RS_KEY(type)) - 1
                        : size_of(type);
    pthread_rwlock_unlock(&lock);
    return count * size;
}
