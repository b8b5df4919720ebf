target_sources(rankscope-analyse PRIVATE events.c)
target_link_libraries(rankscope-analyse PRIVATE rs_papi)
