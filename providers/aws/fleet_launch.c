#include "providers/aws/fleet_launch.h"

#include <string.h>

#include "core/base/base64.h"
#include "core/base/text.h"
#include "core/cluster/names.h"
#include "providers/aws/api.h"
#include "providers/aws/fleet_tags.h"
#include "providers/aws/template.h"

enum { FRESH_FOR = 60 }; /* seconds */
enum { MOST_SUBNETS = 200 };

/* User data may hold secrets, so nothing else is taken from it. */
static bool mentions_startup_taint(struct arena *arena, const char *user_data)
{
    size_t length = 0;
    const char *text = user_data ? base64_decode(arena, user_data, &length) : NULL;

    return text && memmem(text, length, TAINT_FLEET_STARTUP, strlen(TAINT_FLEET_STARTUP));
}

/* What is wrong with a launch template, or NULL. */
static const char *judge_template(struct arena *arena, const cJSON *data)
{
    if (!text_starts_with(json_text(data, "imageId"), "ami-"))
        return "names no image";
    if (json_first(json_at(data, "instanceMarketOptions")) || json_first(json_at(data, "instanceRequirements")))
        return "has market options or instance requirements; remove them, since the Fleet chooses the machines";
    if (!mentions_startup_taint(arena, json_text(data, "userData")))
        return "does not register its nodes with the taint " TAINT_FLEET_STARTUP ":NoSchedule, so pods could land on "
               "them before the Fleet's labels and taints; add it to the kubelet's registerWithTaints in the user data";
    return NULL;
}

/* Gives {id, version, image, disk, resources, problem}. */
static cJSON *load_template(struct cloud_job *job, const void *argument)
{
    static const char ACTION[] = "DescribeLaunchTemplateVersions";
    const struct launch_template *wanted = argument;
    struct arena *arena = job->arena;
    const char *form = "ResolveAlias=true";

    form_add(job, &form, "LaunchTemplateVersion.1", wanted->version ? wanted->version : "$Default");
    const cJSON *found =
        aws_describe_one(job, AWS_EC2, ACTION, form, wanted->id ? "LaunchTemplateId" : "LaunchTemplateName",
                         wanted->id ? wanted->id : wanted->name, "launchTemplateVersionSet");
    const cJSON *data = json_at(found, "launchTemplateData");
    if (!found)
        return NULL;
    if (text_empty(json_text(found, "launchTemplateId")) || reply_count(found, "versionNumber") < 0)
        return job_garbled_null(job, ACTION, "id or version");
    cJSON *template = json_object(arena), *resources = json_ensure_object(arena, template, "resources");
    json_put_text(arena, template, "id", json_text(found, "launchTemplateId"));
    json_put_text(arena, template, "version", arena_printf(arena, "%d", reply_count(found, "versionNumber")));
    json_put_text(arena, template, "image", json_text(data, "imageId"));
    json_put_number(arena, template, "disk", aws_disk_size(data));
    json_put_text(arena, template, "problem", judge_template(arena, data));
    json_each (specification, json_at(data, "tagSpecificationSet"))
        json_each (tag, json_at(specification, "tagSet"))
            if (text_starts_with(json_text(tag, "key"), TEMPLATE_TAG "resources/"))
                json_set(arena, resources, json_text(tag, "key"), json_from_text(arena, json_text(tag, "value")));
    return template;
}

/* Gives {arch, boot_mode, disk}, without `arch` unless the image runs Linux. */
static cJSON *load_image(struct cloud_job *job, const void *id)
{
    const cJSON *found = aws_describe_one(job, AWS_EC2, "DescribeImages", NULL, "ImageId.1", id, "imagesSet");
    const char *architecture = json_text(found, "architecture"), *boot_mode = json_text(found, "bootMode");
    cJSON *image = json_object(job->arena);

    if (text_is_any(architecture, "x86_64", "arm64") && text_empty(json_text(found, "platform")))
        json_put_text(job->arena, image, "arch", aws_kubernetes_arch(architecture));
    if (text_is_any(boot_mode, "uefi", "legacy-bios"))
        json_put_text(job->arena, image, "boot_mode", boot_mode);
    json_each (mapping, json_at(found, "blockDeviceMapping"))
        if (!mapping->next && mapping == json_first(json_at(found, "blockDeviceMapping")))
            json_put_number(job->arena, image, "disk", reply_number(mapping, "ebs.volumeSize", 0) * GIBIBYTE);
    return found ? image : NULL;
}

static cJSON *load_subnets(struct cloud_job *job, const void *form)
{
    const cJSON *reply = aws_query(job, AWS_EC2, CALL_READ, "DescribeSubnets", form);
    cJSON *by_zone = json_object(job->arena), *room = json_object(job->arena);

    json_each (subnet, json_at(reply, "subnetSet")) {
        const char *zone = json_text(subnet, "availabilityZone"), *id = json_text(subnet, "subnetId");
        double addresses = reply_number(subnet, "availableIpAddressCount", 0);

        if (!is_name_part(zone) || text_empty(id) || addresses <= json_number(json_member(room, zone), "", -1))
            continue;
        json_set(job->arena, room, zone, json_from_number(job->arena, addresses));
        json_set(job->arena, by_zone, zone, json_from_text(job->arena, id));
    }
    return job_require(job, reply, json_first(by_zone) ? by_zone : NULL, "DescribeSubnets", "subnet");
}

static const cJSON *find_subnets(struct cloud_job *job, const string_list *ids)
{
    const char *form = NULL;

    for (int i = 0; i < ids->count; i++)
        form_add(job, &form, arena_printf(job->arena, "SubnetId.%d", i + 1), ids->items[i]);
    return memo_get(job, form, FRESH_FOR, load_subnets, form);
}

bool fleet_launch_find(struct cloud_job *job, const struct fleet *fleet, struct fleet_launch *launch)
{
    const struct launch_template *wanted = &fleet->launch_template;
    const char *name = wanted->id ? wanted->id : wanted->name;

    if (!name || !fleet->subnets.count || fleet->subnets.count > MOST_SUBNETS)
        return job_fail(job, FAULT_REFUSED, "on AWS a Fleet needs spec.launchTemplate, and 1 to %d spec.subnets",
                        MOST_SUBNETS);
    const char *key = arena_printf(job->arena, "fleet template %s %s", wanted->version ? wanted->version : "", name);
    const cJSON *template = aws_locate(job) ? memo_get(job, key, FRESH_FOR, load_template, wanted) : NULL;
    if (!template)
        return false;
    *launch = (struct fleet_launch){.template_id = json_text(template, "id"),
                                    .version = json_text(template, "version"),
                                    .image = json_text(template, "image"),
                                    .resources = json_at(template, "resources")};
    if (json_text(template, "problem"))
        return job_fail(job, FAULT_REFUSED, "version %s of the launch template %s %s", launch->version, name,
                        json_text(template, "problem"));

    key = arena_printf(job->arena, "fleet image %s", launch->image);
    const cJSON *image = memo_get(job, key, MEMO_FIXED, load_image, launch->image);
    if (!image)
        return false;
    if (!(launch->arch = json_text(image, "arch")))
        return job_fail(job, FAULT_REFUSED, "the image %s is not Linux on amd64 or arm64", launch->image);
    launch->boot_mode = json_text(image, "boot_mode");
    launch->disk =
        json_number(template, "disk", 0) > 0 ? json_number(template, "disk", 0) : json_number(image, "disk", 0);
    launch->origin =
        arena_printf(job->arena, "%s/%s/%s/%s", fleet->digest, launch->template_id, launch->version, launch->image);
    return (launch->subnets = find_subnets(job, &fleet->subnets));
}

void fleet_launch_add_tags(struct cloud_job *job, const char **form, int number, const char *resource_type,
                           const char *fleet, const struct fleet_launch *launch, const char *token)
{
    const char *cluster = job->cloud->env->cluster_name;
    const char *const tags[][2] = {
        {TAG_CLUSTER, cluster},
        {TAG_FLEET, fleet},
        {TAG_ORDER, token},
        {TAG_ORIGIN, launch->origin},
        {arena_printf(job->arena, "kubernetes.io/cluster/%s", cluster), "owned"}, /* for AWS's cloud controller */
    };

    form_add(job, form, arena_printf(job->arena, "TagSpecification.%d.ResourceType", number), resource_type);
    for (size_t i = 0; i < COUNT_OF(tags); i++) {
        form_add(job, form, arena_printf(job->arena, "TagSpecification.%d.Tag.%zu.Key", number, i + 1), tags[i][0]);
        form_add(job, form, arena_printf(job->arena, "TagSpecification.%d.Tag.%zu.Value", number, i + 1), tags[i][1]);
    }
}

/* The version and the image are pinned, so that the machine is what the catalog and its origin say. */
const char *fleet_launch_form(struct cloud_job *job, const char *fleet, const struct fleet_launch *launch,
                              const struct machine_offer *offer, int count, const char *token)
{
    static const char *const TAGGED[] = {"instance", "volume", "fleet"};
    const char *form = "Type=instant";

    form_add(job, &form, "ClientToken", token);
    form_add(job, &form, "LaunchTemplateConfigs.1.LaunchTemplateSpecification.LaunchTemplateId", launch->template_id);
    form_add(job, &form, "LaunchTemplateConfigs.1.LaunchTemplateSpecification.Version", launch->version);
    form_add(job, &form, "LaunchTemplateConfigs.1.Overrides.1.InstanceType", offer->instance_type);
    form_add(job, &form, "LaunchTemplateConfigs.1.Overrides.1.SubnetId",
             json_text(json_member(launch->subnets, offer->zone), ""));
    form_add(job, &form, "LaunchTemplateConfigs.1.Overrides.1.ImageId", launch->image);
    form_add_number(job, &form, "TargetCapacitySpecification.TotalTargetCapacity", count);
    form_add(job, &form, "TargetCapacitySpecification.DefaultTargetCapacityType", offer->spot ? "spot" : "on-demand");
    for (size_t i = 0; i < COUNT_OF(TAGGED); i++)
        fleet_launch_add_tags(job, &form, (int)i + 1, TAGGED[i], fleet, launch, token);
    return form;
}
