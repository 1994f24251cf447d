/* Compute Engine's endpoint, the URLs of its groups, and calls to it. */
#pragma once

#include "providers/gce/gce.h"

bool gce_configure(struct cloud *cloud, struct error *err);
const char *gce_group_id(struct arena *arena, const char *url, struct error *err);
void gce_read_error(const cJSON *body, struct fault *fault);
void gce_measure(const char *call, double seconds, const char *code);
/* Whether `text` can be a project, zone or name in a gce_place. A group id made of other text could not be parsed
 * again. */
bool gce_is_name(const char *text);
/* Splits a group's URL. Every member is NULL unless `url` is the URL of a zonal group. */
struct gce_place gce_place_of(struct arena *arena, const char *url);
const char *gce_id_of(struct arena *arena, struct gce_place place);
/* The zone without its last part. */
const char *gce_region_of(struct arena *arena, const char *zone);
/* `method` is as in the API reference, such as "machineTypes.get", and is also the permission. */
[[nodiscard]] cJSON *gce_get(struct cloud_job *job, const char *method, const char *url);
