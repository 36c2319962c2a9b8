add_library(kernlap_bench STATIC recorded_run.c rounds.c)
