#include "providers/aws/fleet_catalog.h"

#include <math.h>

#include "core/base/text.h"
#include "core/cluster/offerings.h"
#include "providers/aws/template.h"
#include "providers/common/table.h"

/* The share of a type's listed memory that the kubelet is taken not to see. An estimate that is too low would buy a
 * machine that the pod does not fit, and then another of each similar type. */
static const double UNSEEN_MEMORY = 0.075;

cJSON *fleet_catalog_new(struct arena *arena, const char *fleet, const char *problem)
{
    cJSON *catalog = json_object(arena);

    json_put_text(arena, catalog, "apiVersion", "autoscaler.lua/v1");
    json_put_text(arena, catalog, "kind", "InstanceCatalog");
    json_put_text(arena, catalog, "metadata.name", fleet);
    json_put_text(arena, catalog, "spec.fleet", fleet);
    if (problem)
        json_put_text(arena, catalog, "status.problem", problem);
    return catalog;
}

bool fleet_catalog_boots(const struct fleet_launch *launch, const cJSON *type)
{
    const cJSON *modes = json_at(type, "boot_modes");

    return text_equal(json_text(type, "arch"), launch->arch) &&
           (!modes || !launch->boot_mode || json_member(modes, launch->boot_mode));
}

/* Sets the type's capacity and reservations as for a self-managed node group on EKS. Returns false if pods would have
 * nothing left. */
static bool add_resources(struct arena *arena, cJSON *entry, const struct fleet_launch *launch, const cJSON *type)
{
    SCOPED(arena) scratch = {0};
    struct template template = template_new(&scratch);

    json_each (tag, launch->resources)
        template_take_tag(&template, tag->string, tag->valuestring);
    template_machine(&template, NULL, type);
    template_default_resource(&template, "ephemeral-storage", launch->disk);
    aws_add_eks_limits(&template, type, false);
    /* The limits have counted a 64th already. */
    template_default_reserve(&template, "memory", template_capacity(&template, "memory") * (UNSEEN_MEMORY - 1.0 / 64));

    bool usable = true;
    json_each (amount, template.capacity) {
        const char *name = amount->string;
        bool essential = text_is_any(name, "cpu", "memory", "pods");
        double step = text_equal(name, "cpu") ? 1000 : 1, capacity = floor(amount->valuedouble * step) / step;
        double reserved = ceil(json_number(json_member(template.reserved, name), "", 0) * step - 1e-6) / step;

        usable &= !essential || capacity > reserved;
        json_set(arena, essential ? entry : json_ensure_object(arena, entry, "resources"), name,
                 json_from_number(arena, capacity));
        if (reserved > 0)
            json_set(arena, json_ensure_object(arena, entry, "reserved"), name, json_from_number(arena, reserved));
    }
    return usable;
}

void fleet_catalog_fill(struct cloud_job *job, cJSON *catalog, const struct fleet_launch *launch,
                        const struct region *region, const struct fleet_holds *holds)
{
    struct arena *arena = job->arena;
    const char *fleet = json_text(catalog, "spec.fleet");
    cJSON *entries = json_ensure_array(arena, catalog, "spec.instanceTypes");
    const char *held = NULL;

    json_set(arena, json_ensure_object(arena, catalog, "spec.labels"), "topology.kubernetes.io/region",
             json_from_text(arena, aws_of(job)->region));
    json_each (zone, launch->subnets)
        json_append(json_ensure_array(arena, catalog, "spec.zones"), json_from_text(arena, zone->string));
    map_each (row, &region->lists[REGION_TYPES].rows.by_key) {
        const cJSON *type = row->value;
        cJSON *entry = json_object(arena);
        double price;

        json_each (zone, fleet_catalog_boots(launch, type) ? launch->subnets : NULL)
            for (int spot = 0; spot <= 1; spot++) {
                struct machine_offer offer = {.instance_type = row->key, .zone = zone->string, .spot = spot};
                const char *reason = fleet_holds_find(holds, fleet, &offer, json_number(type, "cpus", 0));

                held = reason ? reason : held;
                if (region_sells(region, row->key, offer.zone, spot, &price) &&
                    (!reason ||
                     map_get(&job->cloud->table->entries, offering_name(arena, fleet, row->key, offer.zone, spot))))
                    json_set(arena, json_ensure_object(arena, entry, spot ? "spot" : "onDemand"), offer.zone,
                             isnan(price) ? json_from_text(arena, "unknown") : json_from_number(arena, price));
            }
        if (!json_first(entry) || !add_resources(arena, entry, launch, type))
            continue;
        json_put_text(arena, entry, "name", row->key);
        json_put_text(arena, entry, "arch", launch->arch);
        /* With this label, the core waits for the device plugin before it takes the node for ready. */
        if (json_text(type, "gpu") &&
            json_number(json_member(json_at(entry, "resources"), "nvidia.com/gpu"), "", 0) > 0)
            json_set(arena, json_ensure_object(arena, entry, "labels"), job->cloud->provider.type->gpu_label,
                     json_from_text(arena, json_text(type, "gpu")));
        json_append(entries, entry);
    }
    if (!json_first(entries) && !json_at(catalog, "status.problem"))
        json_put_text(arena, catalog, "status.problem",
                      held ? held : "no instance type in the zones of its subnets can boot its image");
}
