#include "core/sim/world/world.h"

void world_free(struct world *world)
{
    map_each (entry, &world->pod_by_key)
        free(entry->value);
    vec_each (machine, &world->machines) {
        vec_free(&(*machine)->pods);
        free(*machine);
    }
    map_free(&world->machine_by_name);
    map_free(&world->pod_by_key);
    map_free(&world->moulds);
    map_free(&world->vpa_manifests);
    arena_free(&world->arena);
}

int world_random(struct world *world, int count)
{
    uint64_t draw[] = {(uint64_t)world->settings->seed, ++world->random};
    return (int)(hash_bytes(draw, sizeof draw) % (uint64_t)count);
}

void world_set_number(struct world *world, cJSON *manifest, const char *path, double number)
{
    cJSON *present = json_at(manifest, path);

    if (cJSON_IsNumber(present)) {
        present->valuedouble = number;
        present->valuestring = NULL; /* its spelling in the YAML */
    } else {
        json_put_number(&world->arena, manifest, path, number);
    }
}
