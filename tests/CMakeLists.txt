# Each folder below holds the tests of one part: test_*.c are CUnit programs, and test_*.py are
# scenarios that run the built product as a user would.

pkg_check_modules(CUNIT IMPORTED_TARGET cunit)
if(NOT CUNIT_FOUND)
  message(STATUS "kernlap: leaving out the tests, since CUnit is missing (libcunit1-dev)")
  return()
endif()
# Debian's own Python is the one that sees its python3-* packages.
find_program(KERNLAP_PYTHON python3 HINTS /usr/bin)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)

set(timeout_s 300)
if(CMAKE_CROSSCOMPILING)
  set(timeout_s 3000) # An emulator runs them.
endif()

add_library(kernlap_unit STATIC support/unit.c)
target_link_libraries(kernlap_unit PUBLIC PkgConfig::CUNIT)

# Registers the tests of the current folder. The CUnit programs link the given libraries.
function(kernlap_add_tests)
  get_filename_component(part ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  file(GLOB files CONFIGURE_DEPENDS test_*.c test_*.py)
  foreach(file IN LISTS files)
    get_filename_component(stem ${file} NAME_WE)
    string(REGEX REPLACE "^test_" "${part}." name ${stem})
    if(file MATCHES "\\.c$")
      add_executable(${part}_${stem} ${file})
      target_link_libraries(${part}_${stem} PRIVATE kernlap_unit ${ARGN})
      add_test(NAME ${name} COMMAND ${part}_${stem})
    else()
      add_test(NAME ${name} COMMAND ${KERNLAP_PYTHON} -B -m pytest ${file})
    endif()
    set_tests_properties(${name} PROPERTIES LABELS ${part} TIMEOUT ${timeout_s} ENVIRONMENT
      "KERNLAP_TEST_BUILD=${PROJECT_BINARY_DIR};KERNLAP_TEST_SANITIZE=${KERNLAP_SANITIZE}")
  endforeach()
endfunction()

# Builds tests/bin/NAME from NAME.c, for scenarios to run, and links the given libraries.
function(kernlap_add_test_program name)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

kernlap_add_subdirectories()
