/* Alibaba Cloud's Auto Scaling (ESS) groups: what the files of this folder share. */
#pragma once

#include "providers/common/cloud.h"
#include "providers/common/instance_metadata.h"

enum alicloud_service { ALICLOUD_ESS, ALICLOUD_ECS, ALICLOUD_VPC, ALICLOUD_STS, ALICLOUD_SERVICE_COUNT };

struct alicloud {
    struct cloud cloud;
    const char *region; /* NULL until alicloud_locate has worked */
    const char *urls[ALICLOUD_SERVICE_COUNT];
    struct instance_metadata metadata;
};

static inline struct alicloud *alicloud_of(const struct cloud_job *job)
{
    return (struct alicloud *)job->cloud;
}
