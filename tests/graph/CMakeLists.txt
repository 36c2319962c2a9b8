add_library(graph_rig STATIC rig.c)
target_link_libraries(graph_rig PUBLIC kernlap kernlap_proto kernlap_unit)

kernlap_add_test_program(graph_workload kernlap simnpu Threads::Threads)
kernlap_add_tests(graph_rig)
