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

/* api.c */
[[nodiscard]] bool aws_configure_endpoints(struct aws *aws, struct error *err);
/* Works out the region and the endpoints. Asks the instance metadata service if no region is configured. */
[[nodiscard]] bool aws_locate(struct cloud_job *job);
/* A POST to the endpoint's root, without its body. `service` is the prefix of the action's permission. */
struct call aws_call(struct cloud_job *job, const struct aws_endpoint *endpoint, const char *service,
                     const char *action);
/* A query API call. Gives the content of its ACTIONResult element, or of the reply if it has none. */
[[nodiscard]] cJSON *aws_query(struct cloud_job *job, enum aws_service service, enum call_kind kind, const char *action,
                               const char *form);
/* An EC2 write that is harmless to repeat, and so is sent again if its answer is lost. If it fails after that, the
 * fault has `maybe_done`. */
[[nodiscard]] cJSON *aws_write_idempotently(struct cloud_job *job, const char *action, const char *form);
bool aws_code_is_throttling(const char *code);
bool aws_code_is_lack_of_capacity(const char *code); /* of one instance type in one zone */
void aws_sign(struct cloud_job *job, const struct credentials *credentials, struct call *call);
void aws_read_error(const cJSON *body, struct fault *fault);

/* credentials.c */
bool aws_sign_in(struct cloud_job *job, struct credentials *credentials);
/* Sets `region` to the profile's in the config file, or to NULL. */
[[nodiscard]] bool aws_profile_region(struct cloud_job *job, const char **region);

/* template.c */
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
