add_library(kernlap_bench STATIC rounds.c)
