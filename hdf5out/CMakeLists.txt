add_executable(rankscope-write
  abandoned.c abstract.c closing.c conclusion.c convert.c demangle.c draft.c earlier.c existing.c
  finish.c job_ids.c jobs.c late.c listing.c local_ids.c main.c naming.c parts.c ranges.c receive.c
  recover.c removal.c scopes.c snapshot.c spools.c store.c summary.c symbols.c written.c)
target_link_libraries(rankscope-write PRIVATE rs_analysis rs_format rs_h5types rs::libdw m)
rs_place(rankscope-write ${RS_LIBEXEC_DIR})

include(CheckLibraryExists)
check_library_exists(stdc++ __cxa_demangle "" RS_HAVE_DEMANGLER)
add_feature_info(demangling RS_HAVE_DEMANGLER "readable C++ names (needs libstdc++)")
if(RS_HAVE_DEMANGLER)
  target_compile_definitions(rankscope-write PRIVATE RS_HAVE_DEMANGLER)
  target_link_libraries(rankscope-write PRIVATE stdc++)
endif()
