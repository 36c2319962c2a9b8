/* Usage: fault_unloader LIBRARY. Loads kernlap, uses it on a thread that outlives the dlclose(),
 * and does all that again. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

static void *use_and_unload(void *path)
{
    void *library = dlopen(path, RTLD_NOW);
    uint32_t (*intern)(const char *);
    void (*begin)(uint32_t), (*end)(void);

    if (!library)
        abort();
    *(void **)&intern = dlsym(library, "klap_intern");
    *(void **)&begin = dlsym(library, "klap_scope_begin");
    *(void **)&end = dlsym(library, "klap_end");
    begin(intern("loaded"));
    end();
    dlclose(library);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    for (int round = 0; round < 2; round++)
        if (argc != 2 || pthread_create(&thread, NULL, use_and_unload, argv[1]) != 0 ||
            pthread_join(thread, NULL) != 0)
            return EXIT_FAILURE;
    return EXIT_SUCCESS;
}
