target_sources(rs_papi PRIVATE devices.c hardware.c machine.c process.c timers.c)
target_link_libraries(rs_papi PRIVATE rs::hwloc)
