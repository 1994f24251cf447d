#include "providers/alicloud/drift.h"

#include "core/base/text.h"
#include "providers/common/call.h"

const char *alicloud_origin_of(struct cloud_job *job, const cJSON *instance)
{
    if (text_equal(json_text(instance, "CreationType"), "Attached"))
        return NULL;
    return drift_origin(job, instance, "ScalingConfigurationId", "LaunchTemplateId", "LaunchTemplateVersion");
}

enum drift alicloud_judge_drift(struct cloud_job *, const struct cloud_group *group, const cJSON *origin)
{
    const char *configuration = json_text(origin, "ScalingConfigurationId");
    const char *template = json_text(origin, "LaunchTemplateId");
    const char *wanted_configuration = json_text(group->facts, "ActiveScalingConfigurationId");
    const char *wanted_template = json_text(group->facts, "LaunchTemplateId");
    int version = reply_count(origin, "LaunchTemplateVersion");
    int wanted_version = reply_count(group->facts, "LaunchTemplateVersion"); /* -1 for Default and Latest */

    if (!text_empty(wanted_template)) {
        if (text_empty(template))
            return DRIFT_UNKNOWN;
        if (!text_equal(template, wanted_template))
            return DRIFT_DRIFTED;
        return version < 0 || wanted_version < 0 ? DRIFT_UNKNOWN
               : version == wanted_version       ? DRIFT_CURRENT
                                                 : DRIFT_DRIFTED;
    }
    /* A scaling configuration can be edited in place, so equal ids prove nothing. */
    if (text_empty(configuration) || text_empty(wanted_configuration) ||
        text_equal(configuration, wanted_configuration))
        return DRIFT_UNKNOWN;
    return DRIFT_DRIFTED;
}
