/* The webhook's answers. They come from the autoscalers' statuses, so no policy runs, and they never deny. */
#pragma once

#include "core/cluster/vpa/vpa_index.h"
#include "core/config/settings.h"

/* The label of the made-up checkpoint that tests the way from the API server to the webhook, and the annotation in
 * which the webhook answers it: with PROBE_READY, or with why it would size no pod. */
#define PROBE_KEY "autoscaler.lua/probe"
#define PROBE_READY "ready"

struct reviewer {
    const struct cluster *cluster;
    const struct vpa_index *index;
    const struct settings *settings;
    const char *objection; /* why no pod is to be sized, or NULL */
};

struct review {
    const cJSON *answer; /* NULL if the request is not an AdmissionReview */
    const char *result;  /* "sized", "unchanged", "probed" or "refused" */
};

/* Changes `request`. */
struct review review_admission(struct arena *arena, const struct reviewer *reviewer, cJSON *request);
