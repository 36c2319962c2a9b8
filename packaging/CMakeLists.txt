install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME kernlap)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/kernlap RENAME copyright)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION share/doc/kernlap)

# The manual page is made by running the command.
if(CMAKE_CROSSCOMPILING OR KERNLAP_SANITIZE)
  message(STATUS "kernlap: leaving out the manual page, since this is a cross or sanitized build")
  return()
endif()

set(page ${CMAKE_CURRENT_BINARY_DIR}/kernlap.1)
add_custom_command(OUTPUT ${page}.gz VERBATIM
  DEPENDS kernlap_cli manual.sh help_to_roff.awk manual_end.roff
  COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/manual.sh $<TARGET_FILE:kernlap_cli> ${page}
  COMMAND gzip --force --no-name --best ${page})
add_custom_target(kernlap_manual ALL DEPENDS ${page}.gz)
add_dependencies(kernlap_product kernlap_manual)
install(FILES ${page}.gz DESTINATION share/man/man1)
