/* What an Auto Scaling group would launch: from its launch settings, its tags, and EKS if the group is managed. */
#pragma once

#include "providers/aws/aws.h"

bool aws_build_template(struct cloud_job *job, const struct cloud_group *group, struct template *template);
/* Makes a Describe call with one more parameter added to `form`, and returns the first element of the reply's list at
 * `path`. */
[[nodiscard]] const cJSON *aws_describe_one(struct cloud_job *job, enum aws_service service, const char *action,
                                            const char *form, const char *parameter, const char *name,
                                            const char *path);
/* "amd64" or "arm64", for one of EC2's architectures. NULL gives NULL. */
const char *aws_kubernetes_arch(const char *architecture);
/* An element of DescribeInstanceTypes as machine_type_new gives it, with its limit on `pods`. */
cJSON *aws_machine_type(struct arena *arena, const cJSON *description);
/* The bytes of a launch template's only EBS volume, or 0. */
double aws_disk_size(const cJSON *launch_template_data);
/* Sets the pod limit and the reservations of EKS's Linux images. `type` comes from aws_machine_type. */
void aws_add_eks_limits(struct template *template, const cJSON *type, bool managed);
