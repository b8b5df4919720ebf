foreach(name components counters events eventsets library mappings monitor options sampling threads
             user_events)
  rs_unit_test(${name} rs_papi rs::libpfm4 Threads::Threads)
endforeach()
set_property(TEST papi/threads APPEND PROPERTY LABELS threads)
rs_python_test(events_command)

add_subdirectory(outer)
