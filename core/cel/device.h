/* The `device` variable, read in place through views. */
#pragma once

#include "core/cel/value.h"

static inline bool cel_is_view(struct cel_value value)
{
    return value.type >= CEL_DEVICE;
}

/* False if the view has no such key. Every domain is found: an unknown one is empty. */
bool cel_view_find(struct cel_run *run, struct cel_value view, struct cel_value key, struct cel_value *found);
/* A map with the same contents, and no views inside. */
struct cel_value cel_view_copy(struct cel_run *run, struct cel_value view);

/* For qsort: by domain, then by name. */
int cel_compare_entries(const void *left, const void *right);
