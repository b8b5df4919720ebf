add_library(rs_tables STATIC tables.c)
target_include_directories(rs_tables PUBLIC ${PROJECT_SOURCE_DIR})

add_library(rs_format STATIC
  bind.c catalog.c clock.c codec.c cursor.c emitter.c frame.c load.c merge.c pack.c rows.c
  thread.c trace.c)
target_link_libraries(rs_format PUBLIC rs_tables rs_base PRIVATE rs::libdeflate)
