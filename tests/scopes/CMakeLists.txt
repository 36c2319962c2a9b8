kernlap_add_tests(kernlap Threads::Threads)
kernlap_add_test_program(scopes_workload kernlap simnpu Threads::Threads)

enable_language(CXX)
add_executable(scopes_cxx_workload scopes_cxx_workload.cpp)
target_link_libraries(scopes_cxx_workload PRIVATE kernlap simnpu)
target_link_options(scopes_cxx_workload PRIVATE LINKER:--build-id)
