kernlap_add_tests()
set_property(TEST install.prefix install.debian install.fetch_content install.optional_backends
             APPEND PROPERTY LABELS slow)
# cpack runs the build's own `make`, and both write an install manifest there.
set_property(TEST install.prefix install.debian PROPERTY RESOURCE_LOCK build_tree)
set_property(TEST install.fetch_content PROPERTY TIMEOUT 900)

# The consumer is a project of its own. This gives clang-tidy a compile command for it.
find_package(OpenCL QUIET)
if(OpenCL_FOUND)
  add_library(install_consumer OBJECT consumer/main.c)
  target_link_libraries(install_consumer PRIVATE OpenCL::OpenCL)
endif()
