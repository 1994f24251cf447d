#include "core/sim/world/devices.h"

#include "core/base/text.h"
#include "core/cluster/devices/resource_slice.h"

static int count_of_driver(const cJSON *specs, const char *driver)
{
    int count = 0;

    json_each (spec, specs)
        count += text_equal(json_text(spec, "driver"), driver);
    return count;
}

const cJSON *pool_find_slices(struct world *world, const struct pool *pool, const struct node *model,
                              const struct map *manifests)
{
    struct arena *arena = &world->arena;
    struct slice_list slices =
        model ? resource_slices_on(arena, world->cluster, model->object.name) : (struct slice_list){0};
    cJSON *specs = json_array(arena);

    vec_sort(&slices, compare_object_keys);
    vec_each (slice, &slices) {
        const cJSON *manifest = map_get(manifests, (*slice)->object.key);

        bool outdated = vec_any(other, &slices,
                                (*other)->driver == (*slice)->driver && (*other)->pool == (*slice)->pool &&
                                    (*other)->generation > (*slice)->generation);

        if (!manifest || outdated)
            continue;
        cJSON *spec = json_append(specs, json_copy(arena, json_at(manifest, "spec")));
        /* A device's taints report its health. */
        json_each (device, json_at(spec, "devices"))
            json_detach(device, json_member(device, "taints"));
    }
    const cJSON *of_model = json_copy(arena, specs);
    json_each (stated, json_at(pool->manifest, "spec.resourceSlices"))
        if (!count_of_driver(of_model, json_text(stated, "driver"))) {
            cJSON *spec = json_append(specs, json_copy(arena, stated));

            json_put(arena, spec, "pool", json_object(arena));
            json_put_number(arena, spec, "pool.resourceSliceCount",
                            count_of_driver(json_at(pool->manifest, "spec.resourceSlices"), json_text(spec, "driver")));
        }
    return specs;
}

void claims_release(struct world *world, const struct map *manifests)
{
    map_each_value (cJSON, claim, manifests) {
        json_detach(claim, json_member(claim, "status"));
        cluster_put(world->cluster, KIND_RESOURCE_CLAIM, claim, NULL);
    }
}

void machine_publish_slices(struct world *world, const struct machine *machine)
{
    SCOPED(arena) arena = {0};
    int count = 0;

    json_each (stated, machine->pool ? machine->pool->slices : NULL) {
        cJSON *slice = json_object(&arena), *spec = json_put(&arena, slice, "spec", json_copy(&arena, stated));
        const char *pool = json_text(stated, "pool.name");

        json_put_text(&arena, slice, "metadata.name", arena_printf(&arena, "%s-slice-%03d", machine->name, count++));
        json_put_text(&arena, spec, "nodeName", machine->name);
        json_put_text(&arena, spec, "pool.name", arena_printf(&arena, "%s/%s", machine->name, pool ? pool : "devices"));
        cluster_put(world->cluster, KIND_RESOURCE_SLICE, slice, NULL);
    }
}

void machine_remove_slices(struct world *world, const struct machine *machine)
{
    SCOPED(arena) arena = {0};
    struct slice_list slices =
        machine->node ? resource_slices_on(&arena, world->cluster, machine->node->object.name) : (struct slice_list){0};

    vec_each (slice, &slices)
        cluster_remove(world->cluster, KIND_RESOURCE_SLICE, arena_strdup(&arena, (*slice)->object.key));
}
