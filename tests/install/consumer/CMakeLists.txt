# A user's project. It takes kernlap from KERNLAP_URL if that is set, and else from a prefix.
cmake_minimum_required(VERSION 3.21)
project(consumer C)

if(KERNLAP_URL)
  include(FetchContent)
  FetchContent_Declare(kernlap GIT_REPOSITORY ${KERNLAP_URL} GIT_TAG main)
  FetchContent_MakeAvailable(kernlap)
else()
  find_package(kernlap 0.1 REQUIRED)
endif()

# A name that kernlap's own build uses too.
add_executable(product main.c)
target_link_libraries(product PRIVATE kernlap::kernlap)

find_package(OpenCL REQUIRED)
target_link_libraries(product PRIVATE OpenCL::OpenCL)

enable_testing()
add_test(NAME record COMMAND kernlap::cli record -o trace -- $<TARGET_FILE:product>)
