/* What a pod asks of a node, by the scheduler's arithmetic. */
#pragma once

#include "core/cluster/shape.h"

/* A part of shape_decode. It sets all of its fields, so it may be run on a copy of another shape.
 * `original` is that shape, or NULL. The copy takes no references to names that the original keeps alive. */
void shape_decode_requests(struct reader *reader, const cJSON *pod, struct shape *shape, const struct shape *original);
