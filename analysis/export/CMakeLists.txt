target_sources(rankscope-analyse PRIVATE csv.c export.c perfetto.c)

pkg_check_modules(otf2 QUIET IMPORTED_TARGET GLOBAL otf2>=3.0)
option(RANKSCOPE_OTF2 "Export traces as OTF2" ${otf2_FOUND})
add_feature_info(otf2 RANKSCOPE_OTF2 "rankscope export --format otf2 (needs libotf2 3.0 or later)")
if(RANKSCOPE_OTF2)
  if(NOT otf2_FOUND)
    message(FATAL_ERROR "RANKSCOPE_OTF2 needs libotf2 3.0 or later. Install it "
                        "(Debian: libotf2-trace-dev) or add its prefix to CMAKE_PREFIX_PATH.")
  endif()
  target_sources(rankscope-analyse PRIVATE otf2.c otf2_events.c)
  target_compile_definitions(rankscope-analyse PRIVATE RS_WITH_OTF2)
  target_link_libraries(rankscope-analyse PRIVATE PkgConfig::otf2)
endif()
