/* Cluster API's MachineDeployments, MachineSets and MachinePools: what the files of this folder share. */
#pragma once

#include "providers/common/cloud.h"

struct clusterapi {
    struct cloud cloud;
    struct kube *kube;   /* the management cluster */
    const char *group;   /* cluster.x-k8s.io */
    const char *version; /* NULL: the one that the server prefers */
    const cJSON *rules;  /* an array, with the pairs of each discovery flag */
    bool pools_hidden;   /* we may not list MachinePools, and have said so */
};

static inline struct clusterapi *clusterapi_of(const struct cloud_job *job)
{
    return (struct clusterapi *)job->cloud;
}

/* Names an object, or with no name a collection. */
struct object_ref {
    const char *kind, *namespace, *name;
    const char *api_version; /* NULL: Cluster API's own */
    const char *subresource;
};
