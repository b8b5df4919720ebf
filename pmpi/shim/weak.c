/*
 * Code that can do without MPI, or without a newer function of it, asks by a weak reference whether
 * the function is there. The loader answers with our trampoline, since the shim has those of every
 * MPI that it was built for. So where nothing stands behind one, we put back the null pointer.
 */
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "pmpi/shim/shim.h"
#include "runtime/base/base.h"

extern const char rs_trampolines[], rs_trampolines_end[];

struct references {
    struct reference {
        const char *symbol;
        uintptr_t *slot;
        bool read_only;
    } * items;
    size_t count, capacity;
};

static const ElfW(Phdr) * segment_of(const struct dl_phdr_info *file, ElfW(Word) type)
{
    for (int i = 0; i < file->dlpi_phnum; i++)
        if (file->dlpi_phdr[i].p_type == type)
            return &file->dlpi_phdr[i];
    return NULL;
}

static uintptr_t page_of(uintptr_t address)
{
    return address & -(uintptr_t)getpagesize();
}

/* The loader protects whole pages only, and leaves a last partial one writable. */
static bool is_read_only(const struct dl_phdr_info *file, uintptr_t offset)
{
    const ElfW(Phdr) *relro = segment_of(file, PT_GNU_RELRO);

    return relro && offset >= page_of(relro->p_vaddr) &&
           offset < page_of(relro->p_vaddr + relro->p_memsz);
}

static int collect(struct dl_phdr_info *file, size_t size, void *context)
{
    const ElfW(Phdr) *segment = segment_of(file, PT_DYNAMIC);
    struct references *found = context;

    (void)size;
    /* In a read-only dynamic section, as the vDSO's is, addresses have not been relocated. */
    if (!segment || !(segment->p_flags & PF_W))
        return 0;

    const ElfW(Dyn) *dynamic = (const void *)(file->dlpi_addr + segment->p_vaddr);
    const ElfW(Rela) *relocations = (const void *)rs_shim_dynamic(dynamic, DT_RELA);
    const ElfW(Sym) *symbols = (const void *)rs_shim_dynamic(dynamic, DT_SYMTAB);
    const char *strings = (const char *)rs_shim_dynamic(dynamic, DT_STRTAB);
    size_t count = rs_shim_dynamic(dynamic, DT_RELASZ) / sizeof *relocations;

    /* Most relocations have no symbol, and those come first. */
    for (size_t i = rs_shim_dynamic(dynamic, DT_RELACOUNT); i < count; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        uintptr_t *slot = (uintptr_t *)(file->dlpi_addr + relocations[i].r_offset);

        if (symbol->st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) == STB_WEAK &&
            *slot >= (uintptr_t)rs_trampolines && *slot < (uintptr_t)rs_trampolines_end &&
            !rs_reserve(&found->items, &found->capacity, found->count + 1, sizeof *found->items))
            found->items[found->count++] = (struct reference){
                strings + symbol->st_name, slot, is_read_only(file, relocations[i].r_offset)};
    }
    return 0;
}

/* The lock keeps one thread from protecting the page again under another. */
static void clear(const struct reference *reference)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    void *page = (void *)page_of((uintptr_t)reference->slot);

    pthread_mutex_lock(&lock);
    if (!reference->read_only || mprotect(page, 1, PROT_READ | PROT_WRITE) == 0)
        *reference->slot = 0;
    if (reference->read_only)
        mprotect(page, 1, PROT_READ);
    pthread_mutex_unlock(&lock);
}

/* Symbols must not be looked up from within dl_iterate_phdr, hence the list. */
void rs_shim_clear_weak_references(void)
{
    struct references found = {0};

    dl_iterate_phdr(collect, &found);
    for (size_t i = 0; i < found.count; i++)
        if (!rs_shim_next(found.items[i].symbol))
            clear(&found.items[i]);
    free(found.items);
}
