#include "providers/aws/template.h"

#include <math.h>

#include "core/base/text.h"
#include "providers/aws/api.h"

const char *aws_kubernetes_arch(const char *architecture)
{
    return !architecture ? NULL : text_starts_with(architecture, "arm64") ? "arm64" : "amd64";
}

const cJSON *aws_describe_one(struct cloud_job *job, enum aws_service service, const char *action, const char *form,
                              const char *parameter, const char *name, const char *path)
{
    form_add(job, &form, parameter, name);
    const cJSON *reply = aws_query(job, service, CALL_READ, action, form), *found = json_first(json_at(reply, path));

    if (reply && !found)
        job_fail(job, FAULT_MISSING, "%s: there is no %s", action, name);
    return found;
}

/* With the VPC CNI each interface of the first network card keeps one address, and gives the others to pods. Two more
 * pods use the host's network. Returns 0 if the type's interfaces are unknown. */
static double pod_limit(const cJSON *network)
{
    double interfaces = reply_number(json_first(json_at(network, "networkCards")), "maximumNetworkInterfaces",
                                     reply_number(network, "maximumNetworkInterfaces", 0));
    double addresses = reply_number(network, "ipv4AddressesPerInterface", 0);

    return interfaces > 0 && addresses > 0 ? interfaces * (addresses - 1) + 2 : 0;
}

cJSON *aws_machine_type(struct arena *arena, const cJSON *description)
{
    double gpus = 0;

    /* A type with a fraction of a GPU has a count of 0, and one logical GPU. */
    json_each (gpu, json_at(description, "gpuInfo.gpus"))
        if (text_equal(json_text(gpu, "manufacturer"), "NVIDIA"))
            gpus += fmax(reply_number(gpu, "count", 0), reply_number(gpu, "logicalGpuCount", 0));
    cJSON *type = machine_type_new(
        arena, reply_number(description, "vCpuInfo.defaultVCpus", 0),
        reply_number(description, "memoryInfo.sizeInMiB", 0) * MEBIBYTE, gpus,
        aws_kubernetes_arch(json_text(json_first(json_at(description, "processorInfo.supportedArchitectures")), "")));
    if (type)
        json_put_number(arena, type, "pods", pod_limit(json_at(description, "networkInfo")));
    return type;
}

static cJSON *load_instance_type(struct cloud_job *job, const void *name)
{
    const cJSON *found =
        aws_describe_one(job, AWS_EC2, "DescribeInstanceTypes", NULL, "InstanceType.1", name, "instanceTypeSet");

    return job_require(job, found, aws_machine_type(job->arena, found), "DescribeInstanceTypes",
                       "CPU count or memory size");
}

static cJSON *load_image_arch(struct cloud_job *job, const void *id)
{
    const cJSON *image = aws_describe_one(job, AWS_EC2, "DescribeImages", NULL, "ImageId.1", id, "imagesSet");
    const char *arch = aws_kubernetes_arch(json_text(image, "architecture"));

    return image ? json_from_text(job->arena, arch ? arch : "") : NULL;
}

static bool allows_only_nvidia(const cJSON *requirements)
{
    const cJSON *makers = json_at(requirements, "AcceleratorManufacturers");

    makers = makers ? makers : json_at(requirements, "acceleratorManufacturerSet");
    json_each (maker, makers)
        if (!text_equal(maker->valuestring, "nvidia"))
            return false;
    return json_first(makers);
}

/* The smallest machine type that attribute-based selection may choose. Auto Scaling and EC2 differ in the case of the
 * names. */
static cJSON *least_of(struct cloud_job *job, const cJSON *requirements)
{
    static const char *const NAMES[][2] = {
        {"VCpuCount", "cpus"}, {"MemoryMiB", "memory"}, {"AcceleratorCount", "gpus"}};
    cJSON *least = json_object(job->arena);

    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        double amount = reply_number(cJSON_GetObjectItem(cJSON_GetObjectItem(requirements, NAMES[i][0]), "Min"), "", 0);
        json_put_number(job->arena, least, NAMES[i][1], text_equal(NAMES[i][1], "memory") ? amount * MEBIBYTE : amount);
    }
    if (!allows_only_nvidia(requirements))
        json_put_number(job->arena, least, "gpus", 0);
    return requirements ? least : NULL;
}

/* The bytes of the only EBS volume, whose size in GiB is at `path`. Of several volumes any could be the kubelet's, so
 * the result is then 0. */
static double only_volume(const cJSON *mappings, const char *path)
{
    double gibibytes = 0;
    int volumes = 0;

    json_each (mapping, mappings)
        if (reply_number(mapping, path, 0) > 0) {
            gibibytes = reply_number(mapping, path, 0);
            volumes++;
        }
    return volumes == 1 ? gibibytes * GIBIBYTE : 0;
}

double aws_disk_size(const cJSON *launch_template_data)
{
    return only_volume(json_at(launch_template_data, "blockDeviceMappingSet"), "ebs.volumeSize");
}

/* Launch settings are kept as {type, least, image, spot, disk}, and a launch template's with the `form` that asks for
 * it. */
static cJSON *load_launch_configuration(struct cloud_job *job, const void *name)
{
    const cJSON *found = aws_describe_one(job, AWS_AUTOSCALING, "DescribeLaunchConfigurations", NULL,
                                          "LaunchConfigurationNames.member.1", name, "LaunchConfigurations");
    cJSON *launch = json_object(job->arena);

    json_put_text(job->arena, launch, "type", json_text(found, "InstanceType"));
    json_put_bool(job->arena, launch, "spot", !text_empty(json_text(found, "SpotPrice")));
    json_put_number(job->arena, launch, "disk", only_volume(json_at(found, "BlockDeviceMappings"), "Ebs.VolumeSize"));
    return found ? launch : NULL;
}

static const char *version_of(const cJSON *reference)
{
    return text_empty(json_text(reference, "Version")) ? "$Default" : json_text(reference, "Version");
}

static const char *template_parameter(const cJSON *reference)
{
    return text_empty(json_text(reference, "LaunchTemplateId")) ? "LaunchTemplateName" : "LaunchTemplateId";
}

static cJSON *load_launch_template(struct cloud_job *job, const void *reference)
{
    const char *form = NULL, *parameter = template_parameter(reference);

    form_add(job, &form, "LaunchTemplateVersion.1", version_of(reference));
    const cJSON *found = aws_describe_one(job, AWS_EC2, "DescribeLaunchTemplateVersions", form, parameter,
                                          json_text(reference, parameter), "launchTemplateVersionSet");
    const cJSON *data = json_at(found, "launchTemplateData");
    cJSON *launch = json_object(job->arena);

    json_put_text(job->arena, launch, "type", json_text(data, "instanceType"));
    json_put_text(job->arena, launch, "image", json_text(data, "imageId"));
    json_put_number(job->arena, launch, "disk", aws_disk_size(data));
    form_add(job, &form, parameter, json_text(reference, parameter));
    json_put_text(job->arena, launch, "form", form);
    json_put(job->arena, launch, "least", least_of(job, json_at(data, "instanceRequirements")));
    json_put_bool(job->arena, launch, "spot", text_equal(json_text(data, "instanceMarketOptions.marketType"), "spot"));
    return found ? launch : NULL;
}

/* The id of the image that a launch template names by a Systems Manager parameter. */
static cJSON *load_aliased_image(struct cloud_job *job, const void *form)
{
    static const char ACTION[] = "DescribeLaunchTemplateVersions";
    const cJSON *found =
        aws_describe_one(job, AWS_EC2, ACTION, form, "ResolveAlias", "true", "launchTemplateVersionSet");

    return job_require(job, found, json_at(found, "launchTemplateData.imageId"), ACTION, "imageId");
}

static cJSON *launch_template(struct cloud_job *job, const cJSON *reference)
{
    const char *name = json_text(reference, template_parameter(reference)), *version = version_of(reference);

    if (text_empty(name))
        return job_fail_null(job, FAULT_REFUSED, "the group has no launch template or launch configuration");
    return memo_get(job, arena_printf(job->arena, "template %s %s", version, name),
                    *version == '$' ? MEMO_EDITABLE : MEMO_FIXED, load_launch_template, reference);
}

/* A mixed group is taken to launch its first instance type. */
static cJSON *mixed_launch(struct cloud_job *job, const cJSON *policy)
{
    const cJSON *override = json_first(json_at(policy, "LaunchTemplate.Overrides"));
    const cJSON *own_template = json_at(override, "LaunchTemplateSpecification");
    const char *type = json_text(override, "InstanceType");
    cJSON *least = least_of(job, json_at(override, "InstanceRequirements"));
    cJSON *launch = launch_template(job, own_template ? own_template
                                                      : json_at(policy, "LaunchTemplate.LaunchTemplateSpecification"));

    /* With a type in the override, the launch template adds only the disk. */
    if (!launch && !text_empty(type) && !fault_is_delay(&job->fault))
        launch = json_object(job->arena);
    if (!launch)
        return NULL;
    if (least || !text_empty(type))
        json_put_text(job->arena, launch, "type", type ? type : "");
    json_put(job->arena, launch, "least", least);
    json_put_bool(job->arena, launch, "spot",
                  reply_number(policy, "InstancesDistribution.OnDemandPercentageAboveBaseCapacity", 100) == 0);
    return launch;
}

static const cJSON *launch_settings(struct cloud_job *job, const cJSON *description)
{
    const char *configuration = json_text(description, "LaunchConfigurationName");

    if (json_first(json_at(description, "MixedInstancesPolicy")))
        return mixed_launch(job, json_at(description, "MixedInstancesPolicy"));
    if (text_empty(configuration))
        return launch_template(job, json_at(description, "LaunchTemplate"));
    return memo_get(job, arena_printf(job->arena, "configuration %s", configuration), MEMO_FIXED,
                    load_launch_configuration, configuration);
}

void aws_add_eks_limits(struct template *template, const cJSON *type, bool managed)
{
    static const struct cpu_step CPU[] = {{1, 0.06}, {2, 0.01}, {4, 0.005}, {INFINITY, 0.0025}};
    double pods = json_number(type, "pods", 0);

    if (managed)
        pods = fmin(pods, template_capacity(template, "cpu") > 30 ? 250 : DEFAULT_MAX_PODS);
    template_default_resource(template, "pods", pods);
    template_default_reserve_cpu(template, CPU);
    template_default_reserve_memory(template, (11 * pods + 255) * MEBIBYTE);
    template_default_reserve(template, "ephemeral-storage",
                             GIBIBYTE + template_capacity(template, "ephemeral-storage") / 10);
}

/* Sets `type` if the launch settings name an instance type. */
static bool add_machine(struct cloud_job *job, const cJSON *launch, struct template *template, const cJSON **type)
{
    const char *name = json_text(launch, "type"), *image = json_text(launch, "image");

    template_default_resource(template, "ephemeral-storage", json_number(launch, "disk", 0));
    if (!text_empty(name)) {
        *type = memo_get(job, arena_printf(job->arena, "type %s", name), MEMO_FIXED, load_instance_type, name);
        template_machine(template, name, *type);
        return *type;
    }
    template_machine(template, NULL, json_at(launch, "least"));
    if (text_starts_with(image, "resolve:ssm:")) {
        const char *form = json_text(launch, "form");
        const cJSON *resolved = memo_get(job, form, MEMO_EDITABLE, load_aliased_image, form);
        if (!resolved)
            return false;
        image = resolved->valuestring;
    }
    if (text_starts_with(image, "ami-")) {
        const cJSON *arch =
            memo_get(job, arena_printf(job->arena, "image %s", image), MEMO_FIXED, load_image_arch, image);
        if (!arch)
            return false;
        template_default_label(template, "kubernetes.io/arch", arch->valuestring);
    }
    return (template_capacity(template, "cpu") > 0 && template_capacity(template, "memory") > 0) ||
           job_fail(job, FAULT_REFUSED,
                    "the group names neither an instance type nor a least CPU count and memory size; tag it "
                    "with " TEMPLATE_TAG "resources/cpu and " TEMPLATE_TAG "resources/memory");
}

static cJSON *load_managed_group(struct cloud_job *job, const void *url)
{
    struct call call = {
        .name = "DescribeNodegroup",
        .permission = "eks:DescribeNodegroup",
        .service = &aws_of(job)->endpoints[AWS_EKS],
        .method = "GET",
        .url = url,
    };
    const cJSON *reply = call_send(job, &call);

    return job_require(job, reply, json_at(reply, "nodegroup"), call.name, "nodegroup");
}

static bool add_managed_group(struct cloud_job *job, const char *cluster, const char *name, struct template *template)
{
    const char *url = call_url(job, aws_of(job)->endpoints[AWS_EKS].url, "/clusters/%s/node-groups/%s", cluster, name);
    const cJSON *managed = memo_get(job, url, MEMO_EDITABLE, load_managed_group, url);

    template_label(template, "eks.amazonaws.com/nodegroup", name);
    template_label(template, "eks.amazonaws.com/capacityType", json_text(managed, "capacityType"));
    if (text_starts_with(json_text(managed, "amiType"), "WINDOWS"))
        template_default_label(template, "kubernetes.io/os", "windows");
    template_default_resource(template, "ephemeral-storage", json_number(managed, "diskSize", 0) * GIBIBYTE);
    json_each (tag, json_at(managed, "tags"))
        template_take_tag(template, tag->string, tag->valuestring);
    json_each (label, json_at(managed, "labels"))
        template_label(template, label->string, label->valuestring);
    json_each (taint, json_at(managed, "taints")) {
        const char *effect = json_text(taint, "effect"), *value = json_text(taint, "value");
        effect = text_equal(effect, "NO_EXECUTE")           ? "NoExecute"
                 : text_equal(effect, "PREFER_NO_SCHEDULE") ? "PreferNoSchedule"
                                                            : "NoSchedule";
        template_taint(template, json_text(taint, "key"),
                       arena_printf(job->arena, "%s:%s", value ? value : "", effect));
    }
    return managed;
}

bool aws_build_template(struct cloud_job *job, const struct cloud_group *group, struct template *template)
{
    const char *zone = json_text(json_first(json_at(group->facts, "AvailabilityZones")), "");
    const char *cluster = NULL, *managed_name = NULL;
    const cJSON *type = NULL;
    bool on_eks = false;

    json_each (tag, json_at(group->facts, "Tags")) {
        const char *key = json_text(tag, "Key"), *value = json_text(tag, "Value");
        template_take_tag(template, key, value);
        cluster = text_equal(key, "eks:cluster-name") ? value : cluster;
        managed_name = text_equal(key, "eks:nodegroup-name") ? value : managed_name;
        on_eks |= text_is_any(key, "eks:cluster-name", "alpha.eksctl.io/cluster-name");
    }
    template_place(template, aws_of(job)->region, zone);
    template_default_label(template, "topology.ebs.csi.aws.com/zone", zone);
    if (!text_empty(cluster) && !text_empty(managed_name) && !add_managed_group(job, cluster, managed_name, template)) {
        if (fault_is_delay(&job->fault))
            return false;
        template_complain(template, "%s", job->fault.message);
    }

    const cJSON *launch = launch_settings(job, group->facts);
    const char *capacity_type = cJSON_GetStringValue(json_member(template->labels, "eks.amazonaws.com/capacityType"));
    template_spot(template, json_true(launch, "spot") || text_equal(capacity_type, "SPOT"));
    bool known = launch && add_machine(job, launch, template, &type);
    if (on_eks && !text_equal(json_text(json_member(template->labels, "kubernetes.io/os"), ""), "windows"))
        aws_add_eks_limits(template, type, !text_empty(managed_name));
    return known;
}
