#include "core/decide/first_fit.h"

#include <string.h>

void first_fit_start(struct first_fit *search, struct layout *layout, struct crowd *crowd, const slot_list *slots)
{
    *search = (struct first_fit){.layout = layout, .crowd = crowd, .slots = slots, .hopeful = search->hopeful};
    search->hopeful.count = 0;
}

struct slot *first_fit_next(struct first_fit *search)
{
    slot_list *hopeful = &search->hopeful;

    for (int i = 0; i < hopeful->count;) {
        enum misfit_kind kind = fit_quickly(search->layout, search->crowd, hopeful->items[i]);
        if (kind == FITS)
            return hopeful->items[i];
        if (misfit_is_lasting(kind))
            memmove(&hopeful->items[i], &hopeful->items[i + 1], (size_t)(--hopeful->count - i) * sizeof(struct slot *));
        else
            i++;
    }
    while (search->tried < search->slots->count) {
        struct slot *slot = search->slots->items[search->tried++];
        enum misfit_kind kind = fit_quickly(search->layout, search->crowd, slot);

        if (!misfit_is_lasting(kind))
            vec_add(search->layout->arena, hopeful, slot);
        if (kind == FITS)
            return slot;
    }
    return NULL;
}

bool first_fit_reopened(const struct first_fit *search)
{
    vec_each (slot, &search->hopeful)
        if (fit_quickly(search->layout, search->crowd, *slot) == FITS)
            return true;
    return false;
}
