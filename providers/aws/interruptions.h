/* Reads the events that EventBridge sends to an SQS queue. */
#pragma once

#include "providers/aws/aws.h"

/* Checks --interruption-queue, and gives the provider its `notices` if the flag is set. */
[[nodiscard]] bool aws_configure_interruptions(struct aws *aws, struct error *err);
