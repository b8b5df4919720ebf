add_library(rs_base STATIC
  batch.c child.c close.c container.c cpython.c file.c launch.c libraries.c map.c options.c output.c
  placeholders.c room.c say.c secrets.c spelling.c text.c)
target_include_directories(rs_base PUBLIC ${PROJECT_SOURCE_DIR})

# Apart, since it exits on failure: nothing that runs inside the application may link it.
add_library(rs_command STATIC command.c orphan.c staging.c)
target_link_libraries(rs_command PUBLIC rs_base)
