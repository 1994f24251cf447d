#include "core/cluster/vpa/limit_range.h"

#include "core/base/text.h"

struct size_rules size_rules_none(void)
{
    return (struct size_rules){{NO_SIZE, NO_SIZE, NO_SIZE}, {NO_SIZE, NO_SIZE, NO_SIZE}};
}

static void lower_ceiling(int64_t *ceiling, int64_t other)
{
    *ceiling = *ceiling == UNSTATED ? other : amount_within(*ceiling, UNSTATED, other);
}

static void tighten(struct size_bounds *bounds, const struct size_bounds *other)
{
    sized_each (resource) {
        bounds->least.of[resource] = MAX_OF(bounds->least.of[resource], other->least.of[resource]);
        lower_ceiling(&bounds->most.of[resource], other->most.of[resource]);
        lower_ceiling(&bounds->ratio.of[resource], other->ratio.of[resource]);
    }
}

void limit_range_decode(struct reader *reader, const cJSON *json, void *into)
{
    struct limit_range *range = into;

    range->rules = size_rules_none();
    json_each (entry, read_objects(reader, json, "spec.limits")) {
        const char *type = json_text(entry, "type");
        struct size_bounds bounds = {size_read(reader, entry, "min"), size_read(reader, entry, "max"), NO_SIZE};

        sized_each (resource)
            bounds.ratio.of[resource] = read_quantity(reader, json_at(entry, "maxLimitRequestRatio"),
                                                      sized_resource_names[resource], QUANTITY_THOUSANDTHS, UNSTATED);
        if (text_is_any(type, "Container", "Pod"))
            tighten(text_equal(type, "Pod") ? &range->rules.pod : &range->rules.container, &bounds);
    }
}

void size_rules_add(struct size_rules *rules, const struct limit_range *range)
{
    tighten(&rules->container, &range->rules.container);
    tighten(&rules->pod, &range->rules.pod);
}

struct size_rules size_rules_of(const struct cluster *cluster, const char *namespace)
{
    struct size_rules rules = size_rules_none();

    map_each_value (const struct limit_range, range, &cluster->objects[KIND_LIMIT_RANGE])
        if (range->object.namespace == namespace)
            size_rules_add(&rules, range);
    return rules;
}
