# Run at build time: makes a man page of `rankscope --help`, and one of the help of each command.

function(make_page page command summary)
  execute_process(
    COMMAND ${HELP2MAN} --no-info --name=${summary} --version-string=${VERSION}
            "--source=Rankscope ${VERSION}" ${ARGN} "'${RANKSCOPE}' ${command}"
    OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  # Examples and the names of variables keep their own lines.
  string(REGEX REPLACE "\n(mpirun |rankscope |RANKSCOPE_)" "\n.br\n\\1" text "${text}")
  # help2man takes the page's name from the last part of the command line.
  string(TOUPPER ${page} title)
  string(REGEX REPLACE "\n\\.TH [^\"]*\"" "\n.TH ${title} \"" text "${text}")
  string(REGEX REPLACE "\n\\.SH NAME\n[^\\]*" "\n.SH NAME\n${page} " text "${text}")
  file(WRITE ${DIRECTORY}/${page}.1 "${text}")
endfunction()

execute_process(COMMAND ${RANKSCOPE} --help OUTPUT_VARIABLE help COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE ";" "," help "${help}")
string(REGEX MATCHALL "\n  [a-z]+  +[^\n]+" lines "${help}")
foreach(line ${lines})
  string(REGEX MATCH "([a-z]+) +(.*)" line ${line})
  make_page(rankscope-${CMAKE_MATCH_1} ${CMAKE_MATCH_1} ${CMAKE_MATCH_2})
endforeach()
make_page(rankscope "" "profile MPI programs" --include=${CMAKE_CURRENT_LIST_DIR}/rankscope.h2m)
