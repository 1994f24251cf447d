#include "core/base/code_pages.h"

#include <link.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <unistd.h>

static void *segment_start(const struct dl_phdr_info *object, const ElfW(Phdr) * segment)
{
    return (void *)(object->dlpi_addr + segment->p_vaddr); /* NOLINT(performance-no-int-to-ptr) */
}

/* Whether the loader has written to the object's read-only pages, which then differ from its file. */
static bool has_text_relocations(const struct dl_phdr_info *object)
{
    for (int i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type != PT_DYNAMIC)
            continue;
        for (const ElfW(Dyn) *entry = segment_start(object, &object->dlpi_phdr[i]); entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == DT_TEXTREL || (entry->d_tag == DT_FLAGS && entry->d_un.d_val & DF_TEXTREL))
                return true;
    }
    return false;
}

static int release_object(struct dl_phdr_info *object, size_t, void *)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);

    /* The kernel's vDSO has no file, and the program itself may have been unpacked into memory. Neither has a path. */
    if (*object->dlpi_name != '/' || has_text_relocations(object))
        return 0;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        char *start = segment_start(object, segment);
        /* Only whole pages: one at either end may also hold a part of a writable segment. */
        size_t skipped = -(size_t)start % page;

        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && segment->p_filesz > skipped)
            madvise(start + skipped, (segment->p_filesz - skipped) / page * page, MADV_DONTNEED);
    }
    return 0;
}

void code_pages_release(void)
{
    dl_iterate_phdr(release_object, NULL);
}
