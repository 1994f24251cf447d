/* Any cloud that has a server for Cluster Autoscaler's externalgrpc protocol: what the files of this folder share. */
#pragma once

#include "core/cluster/node.h"
#include "providers/common/cloud.h"
#include "providers/externalgrpc/methods.h"

struct externalgrpc {
    struct cloud cloud;
    const char *url;
    const char *cert_file, *key_file, *ca_file; /* all NULL without TLS */
    double timeout;                             /* seconds */
    bool reading;                               /* a task lock, held during a METHOD_READS call */
    bool knows_gpu_label;
};

static inline struct externalgrpc *externalgrpc_of(const struct cloud_job *job)
{
    return (struct externalgrpc *)job->cloud;
}
