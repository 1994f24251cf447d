/* The device that the unit tests and the fuzz target evaluate selectors against. */
#pragma once

#include "core/cel/quantities.h"
#include "core/cel/value.h"

static inline const struct cel_device *sample_device(struct arena *arena)
{
    const char *driver = "gpu.example.com";
    struct cel_quantity *memory = arena_new(arena, struct cel_quantity);
    const struct cel_value links[] = {cel_int(4), cel_int(7)};
    const struct cel_entry capacity = {driver, "memory", cel_quantity(memory)};
    const struct cel_entry attributes[] = {
        {driver, "ecc", cel_bool(true)},
        {driver, "firmware", cel_version("1.2.3-rc.1")},
        {driver, "index", cel_int(3)},
        {driver, "links", cel_list(arena_copy(arena, links, sizeof links), COUNT_OF(links))},
        {driver, "model", cel_string("Acme A100")},
        {"pci.example.com", "root", cel_string("pci0")},
    };
    const struct cel_device device = {.driver = driver,
                                      .attributes = arena_copy(arena, attributes, sizeof attributes),
                                      .attribute_count = COUNT_OF(attributes),
                                      .capacities = arena_copy(arena, &capacity, sizeof capacity),
                                      .capacity_count = 1,
                                      .allow_multiple_allocations = true};
    struct error err;

    return cel_quantity_parse("40Gi", memory, &err) ? arena_copy(arena, &device, sizeof device) : NULL;
}
