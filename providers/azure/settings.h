/* The cloud config, the environment variables that override it, and the credentials that they describe. */
#pragma once

#include "providers/azure/azure.h"

bool azure_configure(struct cloud *cloud, struct error *err);
bool azure_sign_in(struct cloud_job *job, struct credentials *credentials);
/* Asks the metadata service for the subscription, unless it is configured or already known. */
[[nodiscard]] bool azure_locate(struct cloud_job *job);
