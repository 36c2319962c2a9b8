add_executable(span_loop loop.c)
target_link_libraries(span_loop PRIVATE kernlap kernlap_bench Threads::Threads)

pkg_check_modules(LTTNG_UST IMPORTED_TARGET lttng-ust>=2.13)
if(LTTNG_UST_FOUND)
  add_executable(span_loop_lttng loop.c)
  target_compile_definitions(span_loop_lttng PRIVATE WITH_LTTNG)
  target_link_libraries(span_loop_lttng PRIVATE kernlap kernlap_bench PkgConfig::LTTNG_UST
                        Threads::Threads ${CMAKE_DL_LIBS})
endif()
