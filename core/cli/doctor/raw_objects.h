/* Reads from objects' JSON what the model does not keep: which pods are autoscalers and with what flags, and
 * annotations in the wrong place. */
#pragma once

#include "core/cli/doctor/doctor.h"

/* For cluster.on_object, with the doctor as its context. */
void doctor_on_object(void *context, enum kind kind, const cJSON *json);
/* Once the cluster is read: sets the doctor's `subject` and `daemon`. */
void doctor_choose_flags(struct doctor *doctor);
