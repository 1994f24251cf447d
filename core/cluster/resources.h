/* Amounts of CPU, memory and every other resource that a node offers or a pod asks for. */
#pragma once

#include "core/base/reader.h"

struct amount {
    const char *name; /* interned */
    int64_t value;
};

/* By name, in thousandths: the exact form, in which a pod's requests are added up. */
typedef VEC(struct amount) amounts;

/* As the scheduler counts: CPU in millicores, the rest in whole units, each rounded up. */
struct resources {
    int64_t cpu, memory, pods;
    amounts others; /* sorted by name, without zeros; here in whole units */
};

/* Reads a ResourceList. A negative amount is a fault. */
amounts amounts_read(struct reader *reader, const cJSON *object, const char *path);
/* NULL if the list does not name the resource. */
struct amount *amounts_find(const amounts *list, const char *name);
void amounts_set(struct arena *arena, amounts *list, const char *interned_name, int64_t value);
/* Sticks at INT64_MAX. */
void amounts_add(struct arena *arena, amounts *total, const amounts *more);
/* Keeps the larger of each. */
void amounts_raise(struct arena *arena, amounts *highest, const amounts *other);

struct resources resources_from(struct arena *arena, const amounts *list);
int64_t resources_get(const struct resources *resources, const char *name);
/* Adds `times` × `more`; a negative `times` subtracts. */
void resources_add(struct arena *arena, struct resources *total, const struct resources *more, int64_t times);

/* The GPU resource that has an amount above zero, or NULL. */
const char *resources_gpu_name(const struct resources *resources);
