#include "providers/aws/drift.h"

#include "core/base/text.h"
#include "core/base/times.h"
#include "providers/aws/api.h"

/* Seconds for which the number behind $Latest or $Default may be used to call an instance drifted. */
enum { FRESH_FOR = 30 };

const char *aws_origin_of(struct cloud_job *job, const cJSON *instance)
{
    return drift_origin(job, instance, "LaunchTemplate", "LaunchConfigurationName", "InstanceType");
}

/* Gives {number, at, image_varies} for the version of a launch template that `form` selects. */
static cJSON *load_version(struct cloud_job *job, const void *form)
{
    static const char ACTION[] = "DescribeLaunchTemplateVersions";
    const cJSON *reply = aws_query(job, AWS_EC2, CALL_READ, ACTION, form);
    const cJSON *found =
        job_require(job, reply, json_first(json_at(reply, "launchTemplateVersionSet")), ACTION, "version");
    cJSON *version = json_object(job->arena);

    json_put_number(job->arena, version, "number", reply_count(found, "versionNumber"));
    json_put_number(job->arena, version, "at", clock_steady());
    json_put_bool(job->arena, version, "image_varies",
                  text_starts_with(json_text(found, "launchTemplateData.imageId"), "resolve:"));
    return found ? version : NULL;
}

static const cJSON *find_version(struct cloud_job *job, const char *id, const char *version, double lifetime)
{
    const char *form = NULL;

    form_add(job, &form, "LaunchTemplateId", id);
    form_add(job, &form, "LaunchTemplateVersion.1", text_empty(version) ? "$Default" : version);
    return memo_get(job, arena_printf(job->arena, "version for %.0f s: %s", lifetime, form), lifetime, load_version,
                    form);
}

static enum drift compare_templates(struct cloud_job *job, const cJSON *used, const cJSON *wanted)
{
    const char *id = json_text(wanted, "LaunchTemplateId"), *version = json_text(wanted, "Version");
    int number = reply_count(used, "Version"), wanted_number = reply_count(wanted, "Version");

    if (text_empty(id) || text_empty(json_text(used, "LaunchTemplateId")))
        return DRIFT_UNKNOWN;
    if (!text_equal(id, json_text(used, "LaunchTemplateId")))
        return DRIFT_DRIFTED;
    if (number < 0)
        return DRIFT_UNKNOWN;
    if (wanted_number >= 0 && wanted_number != number)
        return DRIFT_DRIFTED;

    const cJSON *found = find_version(job, id, version, wanted_number >= 0 ? MEMO_FIXED : MEMO_EDITABLE);
    /* The instance may be newer than the cached answer, so only a fresh answer can show that it has drifted. */
    if (found && wanted_number < 0 && reply_count(found, "number") != number) {
        found = find_version(job, id, version, FRESH_FOR);
        if (reply_count(found, "number") < 0 || clock_steady() > json_number(found, "at", 0) + FRESH_FOR + 1)
            return DRIFT_UNKNOWN;
        if (reply_count(found, "number") != number)
            return DRIFT_DRIFTED;
    }
    /* An image that is named by a Systems Manager parameter changes with no new version. */
    return !found || json_true(found, "image_varies") ? DRIFT_UNKNOWN : DRIFT_CURRENT;
}

/* An instance of a mixed group is current if any of the overrides could have launched it. */
static enum drift judge_mixed(struct cloud_job *job, const cJSON *policy, const cJSON *origin)
{
    const cJSON *used = json_at(origin, "LaunchTemplate"), *usual = json_at(policy, "LaunchTemplateSpecification");
    const char *type = json_text(origin, "InstanceType");
    enum drift drift = DRIFT_DRIFTED;

    if (!json_first(json_at(policy, "Overrides")))
        return compare_templates(job, used, usual);
    if (text_empty(type) || !json_first(used))
        return DRIFT_UNKNOWN;
    json_each (override, json_at(policy, "Overrides")) {
        const char *wanted_type = json_text(override, "InstanceType");
        const cJSON *own = json_at(override, "LaunchTemplateSpecification");

        if (!text_empty(wanted_type) && !text_equal(wanted_type, type))
            continue;
        enum drift against = compare_templates(job, used, own ? own : usual);
        /* Whether a type still meets the requirements, and which image an instance has, are not in the listing. */
        if (against == DRIFT_CURRENT && !text_empty(wanted_type) && !json_at(override, "ImageId"))
            return DRIFT_CURRENT;
        if (against != DRIFT_DRIFTED)
            drift = DRIFT_UNKNOWN;
    }
    return drift;
}

enum drift aws_judge_drift(struct cloud_job *job, const struct cloud_group *group, const cJSON *origin)
{
    const char *configuration = json_text(origin, "LaunchConfigurationName");
    const char *wanted_configuration = json_text(group->facts, "LaunchConfigurationName");
    const cJSON *mixed = json_at(group->facts, "MixedInstancesPolicy.LaunchTemplate");
    const cJSON *template = json_at(group->facts, "LaunchTemplate");

    if (!text_empty(configuration) && !text_empty(wanted_configuration))
        return text_equal(configuration, wanted_configuration) ? DRIFT_CURRENT : DRIFT_DRIFTED;
    /* The group has moved from a launch configuration to a launch template, or the other way. */
    if (!text_empty(configuration))
        return json_first(mixed) || json_first(template) ? DRIFT_DRIFTED : DRIFT_UNKNOWN;
    if (!text_empty(wanted_configuration))
        return json_first(json_at(origin, "LaunchTemplate")) ? DRIFT_DRIFTED : DRIFT_UNKNOWN;
    return json_first(mixed) ? judge_mixed(job, mixed, origin)
                             : compare_templates(job, json_at(origin, "LaunchTemplate"), template);
}
