/* Writes the conditions that a plan gives ProvisioningRequests, and deletes the requests that are long over. A write
 * that fails is not repeated here: the next plan asks for it again. */
#pragma once

#include "core/act/nodes/actor.h"

void provisioning_writes_start(struct actor *actor, const struct plan *plan);
