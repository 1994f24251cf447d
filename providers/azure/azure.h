/* Azure's virtual machine scale sets: what the files of this folder share. */
#pragma once

#include "providers/common/cloud.h"

struct azure {
    struct cloud cloud;
    const char *management_url, *login_url, *metadata_url;
    const char *aks_url;  /* for the cluster and its pools */
    const char *audience; /* what a token must be for */
    const char *api_version;
    /* Of the machines, and of the AKS cluster. They differ only where AKS hosts the machines. Each is NULL until the
     * metadata service has said, if it is not configured. */
    const char *subscription, *cluster_subscription;
    const char *resource_group;
    bool hosted_group; /* the pools' machines are in `resource_group` too, whatever the cluster says */
    bool force_delete;
    const char *cluster, *cluster_resource_group; /* of the AKS cluster; needed only for pools */
    bool writing_pool;                            /* a lock */

    const cJSON *wanted_tags;
    struct bounds default_bounds; /* of discovered sets; the maximum is -1 if only their tags can say */
};

static inline struct azure *azure_of(const struct cloud_job *job)
{
    return (struct azure *)job->cloud;
}

/* The link to the next page, or "". Azure repeats a $filter in its links without encoding the spaces, so this does. */
const char *azure_link(struct cloud_job *job, const cJSON *page, const char *key);
/* The `value` of every page, as one array. `call` has a name, a permission and the first URL. */
[[nodiscard]] cJSON *azure_list(struct cloud_job *job, struct call call);
struct cloud_machine azure_read_machine(struct cloud_job *job, const cJSON *vm, const char *id);
/* Sends a write, and puts the link to its operation in `change`. */
[[nodiscard]] bool azure_start_operation(struct cloud_job *job, struct call call, struct group_write *change);
