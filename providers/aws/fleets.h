/* Fleets on EC2. A purchase is one instant CreateFleet for one offering, which launches machines and then has nothing
 * more to do with them. The parts are:
 *
 *   region.c           the region's instance types, zones and prices
 *   fleet_launch.c     a Fleet's launch template, image and subnets
 *   fleet_catalog.c    the InstanceCatalog that those two give
 *   fleet_holds.c      errors that are about more than one offering
 *   fleet_orders.c     the record that keeps a restart from buying twice
 *   fleet_machines.c   listing, publishing and terminating, by the tags in fleet_tags.h */
#pragma once

#include "providers/aws/aws.h"

void aws_open_fleets(struct aws *aws);
void aws_close_fleets(struct cloud *cloud);

/* For provider_type. Each passes what is about an Auto Scaling group on to providers/common. */
void aws_refresh(struct provider *provider, provider_done *done, void *context);
void aws_grow(struct provider *provider, const char *group, int count, provider_done *done, void *context);
void aws_remove(struct provider *provider, const char *group, const char *provider_id, provider_done *done,
                void *context);
void aws_cancel(struct provider *provider, const char *group, int count, provider_done *done, void *context);

/* Makes the Fleets' reads, and dry runs of their writes. */
void aws_rehearse_fleets(struct cloud_job *job);
