/* The parts of reading an autoscaler, for hpa.c and hpa_metrics.c. */
#pragma once

#include "core/cluster/hpa/hpa.h"

/* Notes a slip: a mistake whose meaning is clear. That is a warning in an HPA, and an error in a PodAutoscaler. */
void hpa_slip(struct reader *reader, struct hpa *hpa, const cJSON *object, const char *path, const char *message);
/* A member of `object` that is not among NULL-terminated `known` is a slip. */
void hpa_only_known(struct reader *reader, struct hpa *hpa, const cJSON *object, const char *const *known);
#define hpa_expect_keys(reader, hpa, object, ...) \
    hpa_only_known(reader, hpa, object, (const char *const[]){__VA_ARGS__, NULL})

/* A required name that will be a segment of a URL's path. */
const char *hpa_read_segment(struct reader *reader, const cJSON *object, const char *path);
struct reference hpa_read_reference(struct reader *reader, struct hpa *hpa, const cJSON *object, const char *path);
