# Tests through the real launcher. They compile their own programs, with each MPI's compilers.
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
list(TRANSFORM files REPLACE "^test_(.*)\\.py$" "\\1")
rs_python_test(${files})

# These mostly wait for deadlines. They are long, and so start first.
set_tests_properties(mpi/endings mpi/watcher mpi/delivery mpi/slurm mpi/deaths mpi/mpich_endings
                     mpi/strays PROPERTIES PROCESSORS 1 COST 100)

# These start many short jobs, which sleep for part of their time, and hold on a busy machine.
set_tests_properties(mpi/bindings mpi/bytes mpi/counting mpi/files mpi/habits mpi/hosts mpi/loading
                     mpi/other_tools mpi/output_places mpi/run mpi/stalled_jobs mpi/surroundings
                     mpi/unprofiled PROPERTIES PROCESSORS 2 COST 50)

# These judge wall-clock times, which any other test on the machine would bend.
set_tests_properties(mpi/findings mpi/verdicts PROPERTIES RUN_SERIAL TRUE)
