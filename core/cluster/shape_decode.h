/* The parts of reading a shape, for shape.c. Each sees only the fields that shape.c's outline lists. */
#pragma once

#include "core/cluster/shape.h"

void shape_decode(struct reader *reader, const cJSON *pod, struct shape *shape);
/* These two are parts of shape_decode. Each sets all of its fields, so it may be run on a copy of another shape.
 * `original` is that shape, or NULL. The copy takes no references to names that the original keeps alive. */
void shape_decode_requests(struct reader *reader, const cJSON *pod, struct shape *shape, const struct shape *original);
void shape_decode_volumes(struct reader *reader, const cJSON *pod, struct shape *shape);

/* Whether an init container keeps running beside the main ones. */
bool container_is_sidecar(const cJSON *container);
