/* Reads an autoscaler's metrics: nested, as since v2beta2, or flat, as in v2beta1 and v1's annotation. */
#pragma once

#include "core/cluster/hpa/hpa.h"

/* Adds a list's metrics, nested or flat. `flat` says that the form of v1 and v2beta1 is the expected one. */
void hpa_read_metrics(struct reader *reader, struct hpa *hpa, const cJSON *list, bool flat);
