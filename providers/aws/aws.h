/* Amazon EC2, by Auto Scaling groups and Fleets: what the files of this folder share. */
#pragma once

#include "providers/common/cloud.h"
#include "providers/common/instance_metadata.h"
#include "providers/notices.h"

enum aws_service { AWS_AUTOSCALING, AWS_EC2, AWS_EKS, AWS_STS, AWS_SQS, AWS_SERVICE_COUNT };

struct aws_endpoint {
    const char *url;
    const char *signing_region, *signing_name;
};

struct aws {
    struct cloud cloud;
    const char *region; /* NULL until aws_locate has worked */
    struct aws_endpoint endpoints[AWS_SERVICE_COUNT];
    const cJSON *config; /* --cloud-config */
    struct instance_metadata metadata;
    const cJSON *wanted_tags; /* by key; a null value matches any */

    struct aws_fleets *fleets;
};

static inline struct aws *aws_of(const struct cloud_job *job)
{
    return (struct aws *)job->cloud;
}
