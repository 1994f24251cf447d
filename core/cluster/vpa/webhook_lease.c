#include "core/cluster/vpa/webhook_lease.h"

#include "core/base/text.h"

/* The Lease counts as held for this long after its renewal, whatever duration it states, as in upstream's updater. */
static const double FRESH_SECONDS = 60;

void webhook_lease_decode(struct reader *reader, const cJSON *json, void *into)
{
    ((struct webhook_lease *)into)->renewed = read_timestamp(reader, json, "spec.renewTime");
}

const char *rival_webhook(const struct cluster *cluster, double now)
{
    if (cluster->unavailable[KIND_WEBHOOK_LEASE])
        return "the Lease " RIVAL_WEBHOOK_LEASE " cannot be read, so another VPA's webhook may be running";
    map_each_value (const struct webhook_lease, lease, &cluster->objects[KIND_WEBHOOK_LEASE])
        if (text_equal(lease->object.name, RIVAL_WEBHOOK_LEASE) && now - lease->renewed < FRESH_SECONDS)
            return "another VPA's webhook holds the Lease " RIVAL_WEBHOOK_LEASE;
    return NULL;
}
