# Run by CPack on the staged files: Debian's Python looks in dist-packages, and its man pages are
# compressed.
if(NOT CPACK_GENERATOR STREQUAL DEB)
  return()
endif()
set(prefix ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX})

file(GLOB python ${prefix}/lib/python3.*)
if(python)
  file(RENAME ${python}/site-packages ${python}/dist-packages)
  file(RENAME ${python} ${prefix}/lib/python3)
endif()

file(GLOB pages ${prefix}/share/man/man1/*.1)
if(pages)
  execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)
endif()
