# A project of its own: cmake -S . -B build -DCMAKE_PREFIX_PATH=<where kernlap is installed>
cmake_minimum_required(VERSION 3.21)
project(minimal_backend C)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_compile_definitions(_GNU_SOURCE)
find_package(Threads REQUIRED)

if(NOT TARGET kernlap::kernlap)
  find_path(KERNLAP_INCLUDE_DIR kernlap/backend.h REQUIRED)
  find_library(KERNLAP_LIBRARY kernlap REQUIRED)
  add_library(kernlap::kernlap SHARED IMPORTED)
  set_target_properties(kernlap::kernlap PROPERTIES IMPORTED_LOCATION ${KERNLAP_LIBRARY}
                        INTERFACE_INCLUDE_DIRECTORIES ${KERNLAP_INCLUDE_DIR})
endif()

# The backend.
add_library(toy_backend MODULE backend.c)
set_target_properties(toy_backend PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden)
target_link_libraries(toy_backend PRIVATE kernlap::kernlap toy Threads::Threads ${CMAKE_DL_LIBS})

# These stand for your runtime and for a program that uses it. Neither knows of kernlap.
add_library(toy SHARED toy/toy.c)
target_link_libraries(toy PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_executable(toy_program toy/program.c)
target_link_libraries(toy_program PRIVATE toy)
