if(NOT KERNLAP_SANITIZE)
  kernlap_add_tests()
endif()
