/* AWS's endpoints, and signed calls to them. */
#pragma once

#include "providers/aws/aws.h"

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
