kernlap_add_tests(kernlap_backend_common)

foreach(style IN ITEMS gnu sysv)
  add_library(marked_${style} MODULE marked_library.c)
  target_link_options(marked_${style} PRIVATE LINKER:--hash-style=${style})
  target_compile_definitions(backend_common_test_loaded_libraries PRIVATE
                             MARKED_${style}="$<TARGET_FILE:marked_${style}>")
endforeach()
