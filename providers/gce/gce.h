/* Google Compute Engine's zonal managed instance groups: what the files of this folder share. */
#pragma once

#include "providers/common/cloud.h"

struct gce_rule {
    const char *name;
    const char *pattern; /* if `name` is a prefix: the regular expression for a whole name */
    struct bounds bounds;
};

struct gce {
    struct cloud cloud;
    const char *compute_url, *metadata_url;
    const cJSON *config; /* the [global] section of --cloud-config */
    VEC(struct gce_rule) rules;
    bool reads_prices; /* so its tokens need the Cloud Billing scope too */
};

static inline struct gce *gce_of(const struct cloud_job *job)
{
    return (struct gce *)job->cloud;
}

/* Where a group is. */
struct gce_place {
    const char *project, *zone, *name;
};
