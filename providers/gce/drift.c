#include "providers/gce/drift.h"

#include <string.h>

#include "core/base/text.h"

const char *gce_origin_of(struct cloud_job *job, const cJSON *instance)
{
    /* During any action, `version` names the template that the instance is meant to get. */
    return text_equal(json_text(instance, "currentAction"), "NONE") ? drift_origin(job, instance, "version") : NULL;
}

static enum drift compare_templates(const char *used, const char *wanted)
{
    static const char PROJECTS[] = "projects/";

    used = used ? strstr(used, PROJECTS) : NULL;
    wanted = wanted ? strstr(wanted, PROJECTS) : NULL;
    if (!used || !wanted)
        return DRIFT_UNKNOWN;
    if (text_equal(used, wanted))
        return DRIFT_CURRENT;
    /* One project can be written as its ID or as its number, so a difference there alone proves nothing. */
    return text_equal(strchrnul(used + strlen(PROJECTS), '/'), strchrnul(wanted + strlen(PROJECTS), '/'))
               ? DRIFT_UNKNOWN
               : DRIFT_DRIFTED;
}

enum drift gce_judge_drift(struct cloud_job *, const struct cloud_group *group, const cJSON *origin)
{
    const char *used = json_text(origin, "version.instanceTemplate");
    const cJSON *versions = json_at(group->facts, "versions");
    enum drift drift =
        json_first(versions) ? DRIFT_DRIFTED : compare_templates(used, json_text(group->facts, "instanceTemplate"));

    /* A group with a canary has two versions, and an instance of either is current. */
    json_each (version, versions) {
        enum drift against = compare_templates(used, json_text(version, "instanceTemplate"));

        if (drift != DRIFT_CURRENT && against != DRIFT_DRIFTED)
            drift = against;
    }
    /* The group's overrides of its template have yet to reach some instances, and it does not say which. */
    if (drift == DRIFT_CURRENT && cJSON_IsFalse(json_at(group->facts, "status.allInstancesConfig.effective")))
        return DRIFT_UNKNOWN;
    return drift;
}
