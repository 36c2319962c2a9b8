add_library(wrong_npu MODULE wrong_npu.c)
target_link_libraries(wrong_npu PRIVATE simnpu)
kernlap_add_tests()
