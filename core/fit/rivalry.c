#include "core/fit/rivalry.h"

#include "core/base/text.h"
#include "core/cluster/names.h"
#include "core/fit/device_needs.h"
#include "core/fit/volume_needs.h"

static bool share_devices(struct snapshot *snapshot, const struct pod_class *one, const struct pod_class *other)
{
    return one->key.device_needs && other->key.device_needs && devices_state(snapshot)->inventory.network.count;
}

static bool share_storage(struct snapshot *snapshot, struct pod_class *one, struct pod_class *other)
{
    if (!one->key.shape->volumes.count || !other->key.shape->volumes.count)
        return false;
    const struct volumes_class *needs = volume_needs_of(snapshot, one), *others = volume_needs_of(snapshot, other);

    vec_each (claim, &needs->delayed)
        vec_each (rival, &others->delayed)
            if (claim->class == rival->class && (!claim->class->provisions || claim->tracked))
                return true;
    map_each (entry, &needs->exclusive_claims)
        if (one->key.shape->namespace == other->key.shape->namespace && map_get(&others->exclusive_claims, entry->key))
            return true;
    return false;
}

/* Whether the class's anti-affinity keeps it out of the other's zone or the like. With NULL: out of some pod's. */
static bool avoids_domain_of(const struct pod_class *pod_class, const struct pod_class *other)
{
    vec_each (term, &pod_class->key.shape->family->anti_affinity)
        if (!text_equal(term->topology_key, LABEL_HOSTNAME) &&
            (!other || selector_matches(&term->pods, other->key.labels)))
            return true;
    return false;
}

bool fit_may_have_rivals(struct snapshot *snapshot, struct pod_class *pod_class)
{
    return avoids_domain_of(pod_class, NULL) || fit_is_rival(snapshot, pod_class, pod_class);
}

bool fit_is_rival(struct snapshot *snapshot, struct pod_class *pod_class, struct pod_class *other)
{
    return share_devices(snapshot, pod_class, other) || share_storage(snapshot, pod_class, other) ||
           avoids_domain_of(pod_class, other);
}
