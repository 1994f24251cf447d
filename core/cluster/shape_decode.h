/* The parts of reading a shape, for shape.c. Each sees only the fields that shape.c's outline lists. */
#pragma once

#include "core/cluster/shape.h"

void shape_decode(struct reader *reader, const cJSON *pod, struct shape *shape);
void shape_decode_requests(struct reader *reader, const cJSON *pod, struct shape *shape);
void shape_decode_volumes(struct reader *reader, const cJSON *pod, struct shape *shape);

/* Whether an init container keeps running beside the main ones. */
bool container_is_sidecar(const cJSON *container);
