target_sources(rankscope PRIVATE events.c)
target_link_libraries(rankscope PRIVATE rs_papi)
