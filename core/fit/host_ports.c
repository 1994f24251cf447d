/* Two pods cannot listen on one port of a node. */
#include "core/fit/filters.h"

static bool clash(const struct host_port *left, const struct host_port *right)
{
    return left->port == right->port && left->protocol == right->protocol &&
           (!left->address || !right->address || left->address == right->address);
}

struct misfit filter_host_ports(struct layout *layout, struct crowd *crowd, const struct slot *slot)
{
    (void)layout;
    vec_each (wanted, &crowd->key.shape->host_ports)
        for (const struct resident *resident = slot->residents; resident; resident = resident->next)
            vec_each (held, &resident->crowd->key.shape->host_ports)
                if (clash(wanted, held))
                    return MISFIT(MISFIT_HOST_PORT);
    return MISFIT(FITS);
}
