/* Symbols are looked up by hand, since dlsym() needs a dlopen(), which runs a library's
 * constructors: too early before main(), and a second time during exit. */
#include "backends/opencl/loaded_libraries.h"

#include <dlfcn.h>
#include <kernlap/backend.h>
#include <link.h>
#include <string.h>

struct symbol_table {
    const ElfW(Sym) * symbols;
    const char *names;
    const uint32_t *gnu_hash;
};

static const void *address_in(const struct dl_phdr_info *library, ElfW(Addr) address)
{
    /* The dynamic linker has relocated some of these addresses, and left others. */
    return (const void *)(address < library->dlpi_addr ? library->dlpi_addr + address : address);
}

static struct symbol_table symbols_of(const struct dl_phdr_info *library)
{
    struct symbol_table table = {0};
    const ElfW(Dyn) *entry = NULL;

    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        if (library->dlpi_phdr[i].p_type == PT_DYNAMIC)
            entry = (const void *)(library->dlpi_addr + library->dlpi_phdr[i].p_vaddr);
    }
    for (; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_SYMTAB)
            table.symbols = address_in(library, entry->d_un.d_ptr);
        else if (entry->d_tag == DT_STRTAB)
            table.names = address_in(library, entry->d_un.d_ptr);
        else if (entry->d_tag == DT_GNU_HASH)
            table.gnu_hash = address_in(library, entry->d_un.d_ptr);
    }
    return table;
}

static bool defines(const struct symbol_table *table, const char *name)
{
    if (!table->symbols || !table->names || !table->gnu_hash || !table->gnu_hash[0])
        return false;
    uint32_t bucket_count = table->gnu_hash[0], first_symbol = table->gnu_hash[1];
    size_t filter_words = table->gnu_hash[2] * (sizeof(ElfW(Addr)) / sizeof(uint32_t));
    const uint32_t *buckets = table->gnu_hash + 4 + filter_words, *chains = buckets + bucket_count;
    uint32_t hash = 5381;

    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    for (uint32_t i = buckets[hash % bucket_count]; i && i >= first_symbol; i++) {
        if (strcmp(table->names + table->symbols[i].st_name, name) == 0)
            return table->symbols[i].st_shndx != SHN_UNDEF;
        if (chains[i - first_symbol] & 1)
            break;
    }
    return false;
}

static int is_driver(struct dl_phdr_info *library, size_t size, void *user)
{
    const struct symbol_table table = symbols_of(library);

    (void)size;
    (void)user;
    /* A loader, or a program's stand-in for one, has the second and the third. */
    return defines(&table, "clIcdGetPlatformIDsKHR") ||
           (defines(&table, "clGetExtensionFunctionAddress") &&
            !defines(&table, "clGetPlatformIDs"));
}

bool a_driver_is_loaded(void)
{
    return dl_iterate_phdr(is_driver, NULL);
}

bool plugin_was_opened_by_loader(void)
{
    struct link_map *library, *core;
    Dl_info info;

    if (!dladdr1(is_driver, &info, (void **)&library, RTLD_DL_LINKMAP) ||
        !dladdr1(klap_host_ticks, &info, (void **)&core, RTLD_DL_LINKMAP))
        return false;
    while (library && library != core)
        library = library->l_next;
    return library;
}
