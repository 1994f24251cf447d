/* Reads a shape, and the parts of one that other objects have too. A shape is read only from the fields that shape.c's
 * outline lists. */
#pragma once

#include "core/cluster/shape.h"

void shape_decode(struct reader *reader, const cJSON *pod, struct shape *shape);
/* A part of shape_decode. It sets all of its fields, so it may be run on a copy of another shape. */
void shape_decode_volumes(struct reader *reader, const cJSON *pod, struct shape *shape);

/* Whether an init container keeps running beside the main ones. */
bool container_is_sidecar(const cJSON *container);

/* The owner reference that is marked as the object's controller. */
struct owner owner_read(struct reader *reader, const cJSON *object);
/* An entry of topologySpreadConstraints. Returns false, and leaves `spread` alone, for one that is ScheduleAnyway. */
bool spread_read(struct reader *reader, const cJSON *entry, struct spread *spread);
