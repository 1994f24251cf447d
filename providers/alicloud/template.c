#include "providers/alicloud/template.h"

#include <string.h>

#include "core/base/text.h"
#include "providers/alicloud/api.h"

static cJSON *load_configuration(struct cloud_job *job, const void *form)
{
    static const char ACTION[] = "DescribeScalingConfigurations";
    const cJSON *reply = alicloud_call(job, ALICLOUD_ESS, CALL_READ, ACTION, form);
    const cJSON *found = json_first(json_at(reply, "ScalingConfigurations.ScalingConfiguration"));
    const char *type = json_text(found, "InstanceType");
    cJSON *facts = json_object(job->arena);

    if (reply && !found)
        job_fail(job, FAULT_MISSING, "%s: the group's active scaling configuration was not found", ACTION);
    json_put_text(job->arena, facts, "type",
                  text_empty(type) ? json_text(json_first(json_at(found, "InstanceTypes.InstanceType")), "") : type);
    json_put_bool(job->arena, facts, "spot", text_starts_with(json_text(found, "SpotStrategy"), "Spot"));
    json_put_number(job->arena, facts, "disk", reply_number(found, "SystemDiskSize", 0) * GIBIBYTE);
    json_put(job->arena, facts, "tags", json_copy(job->arena, json_at(found, "Tags.Tag")));
    return found ? facts : NULL;
}

/* GPUAmount counts other makers' cards too. GPUSpec does not always name NVIDIA, but it does name the others. */
static double nvidia_gpus(const cJSON *type)
{
    const char *card = json_text(type, "GPUSpec");
    return card && (strcasestr(card, "AMD") || strcasestr(card, "Intel")) ? 0 : reply_number(type, "GPUAmount", 0);
}

static cJSON *load_instance_type(struct cloud_job *job, const void *name)
{
    const char *form = call_url(job, "", "InstanceTypes.1=%s", (const char *)name);
    const cJSON *reply = alicloud_call(job, ALICLOUD_ECS, CALL_READ, "DescribeInstanceTypes", form);
    cJSON *type = NULL;

    json_each (found, json_at(reply, "InstanceTypes.InstanceType"))
        if (text_equal(json_text(found, "InstanceTypeId"), name))
            type = machine_type_new(job->arena, reply_number(found, "CpuCoreCount", 0),
                                    reply_number(found, "MemorySize", 0) * GIBIBYTE, nvidia_gpus(found),
                                    text_equal(json_text(found, "CpuArchitecture"), "ARM") ? "arm64" : "amd64");
    if (reply && !type)
        job_fail(job, FAULT_MISSING, "DescribeInstanceTypes: there is no %s", (const char *)name);
    return type;
}

static cJSON *load_zone(struct cloud_job *job, const void *form)
{
    const cJSON *reply = alicloud_call(job, ALICLOUD_VPC, CALL_READ, "DescribeVSwitchAttributes", form);

    return job_require(job, reply, json_text(reply, "ZoneId") ? json_at(reply, "ZoneId") : NULL,
                       "DescribeVSwitchAttributes", "ZoneId");
}

/* Cluster Autoscaler's usual policy does not allow this call, and a template is useful without a zone. */
static const char *zone_of(struct cloud_job *job, const cJSON *description, struct template *template)
{
    const char *vswitch = json_text(json_first(json_at(description, "VSwitchIds.VSwitchId")), "");

    vswitch = vswitch ? vswitch : json_text(description, "VSwitchId");
    if (text_empty(vswitch) || json_member(template->labels, "topology.kubernetes.io/zone"))
        return NULL;
    const char *form = call_url(job, "", "VSwitchId=%s", vswitch);
    const char *zone = json_text(memo_get(job, form, MEMO_FIXED, load_zone, form), "");
    if (!zone)
        template_complain(template, "its zone is unknown: %s", job->fault.message);
    return zone;
}

bool alicloud_build_template(struct cloud_job *job, const struct cloud_group *group, struct template *template)
{
    const char *id = json_text(group->facts, "ActiveScalingConfigurationId");
    const char *name =
        json_text(json_first(json_at(group->facts, "LaunchTemplateOverrides.LaunchTemplateOverride")), "InstanceType");

    if (!text_empty(id)) {
        const char *form = call_url(job, "", "ScalingGroupId=%s&ScalingConfigurationId.1=%s", group->id, id);
        const cJSON *facts = memo_get(job, form, MEMO_EDITABLE, load_configuration, form);
        if (!facts)
            return false;
        json_each (tag, json_at(facts, "tags"))
            if (!template_take_tag(template, json_text(tag, "Key"), json_text(tag, "Value")))
                template_label(template, json_text(tag, "Key"), json_text(tag, "Value"));
        template_spot(template, json_true(facts, "spot"));
        template_default_resource(template, "ephemeral-storage", json_number(facts, "disk", 0));
        name = json_text(facts, "type");
    }
    template_place(template, alicloud_of(job)->region, zone_of(job, group->facts, template));
    if (text_empty(name))
        return job_fail(job, FAULT_REFUSED,
                        "the group names no instance type; give one in its scaling configuration, or as an override "
                        "of its launch template");
    const cJSON *type = memo_get(job, arena_printf(job->arena, "type %s", name), MEMO_FIXED, load_instance_type, name);
    template_machine(template, name, type);
    return type;
}
