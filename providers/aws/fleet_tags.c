#include "providers/aws/fleet_tags.h"

#include <string.h>

#include "core/base/text.h"
#include "core/cluster/offerings.h"

const char *instance_tag(const cJSON *instance, const char *key)
{
    return json_text(json_find(json_at(instance, "tagSet"), "key", key), "value");
}

bool is_name_part(const char *text)
{
    return text && is_label_value(text);
}

const char *instance_offering(struct arena *arena, const cJSON *instance, const char *cluster)
{
    const char *fleet = instance_tag(instance, TAG_FLEET), *type = json_text(instance, "instanceType");
    const char *zone = json_text(instance, "placement.availabilityZone");

    if (text_empty(cluster) || !text_equal(instance_tag(instance, TAG_CLUSTER), cluster) ||
        instance_tag(instance, "aws:autoscaling:groupName") || !is_name_part(fleet) || !is_name_part(type) ||
        !is_name_part(zone))
        return NULL;
    return offering_name(arena, fleet, type, zone, text_equal(json_text(instance, "instanceLifecycle"), "spot"));
}
