target_sources(papi PRIVATE destination.c implicit.c rates.c regions.c report.c settings.c)
target_link_libraries(papi PRIVATE rs::jansson)
