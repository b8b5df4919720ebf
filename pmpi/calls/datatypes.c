/* Asks MPI for the size of a derived type each time, since its handle may have been reused. */
#include "pmpi/calls/datatypes.h"

struct rs_map rs_predefined_sizes;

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
        uint64_t size = rs_derived_bytes(1, types[i]);
        if (size)
            rs_map_put(&rs_predefined_sizes, RS_KEY(types[i]), size);
    }
}

/* With a count of 0 some libraries accept any type, so it is not looked at. */
uint64_t rs_derived_bytes(MPI_Count count, MPI_Datatype type)
{
    MPI_Count size = 0;

    if (count > 0 && type && type != MPI_DATATYPE_NULL)
        PMPI_Type_size_x(type, &size);
    return size > 0 ? (uint64_t)count * size : 0;
}
