/* Built once with each kind of symbol hash table. */
__attribute__((visibility("default"))) const int driver_mark = 1;
