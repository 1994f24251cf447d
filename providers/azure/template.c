#include "providers/azure/template.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "core/base/text.h"

static const cJSON *capability(const cJSON *sku, const char *name)
{
    return json_at(json_find(json_at(sku, "capabilities"), "name", name), "value");
}

/* Azure counts the NP series' FPGAs and AMD's cards as GPUs too. Only the size's name tells them apart. */
static bool has_nvidia_gpus(const char *size)
{
    return !text_starts_with(size, "Standard_NP") && !text_starts_with(size, "Standard_NG") &&
           !(text_starts_with(size, "Standard_NV") && text_ends_with(size, "as_v4")) && !strstr(size, "_V710_") &&
           !strstr(size, "_MI300X_");
}

static cJSON *type_of(struct cloud_job *job, const cJSON *sku)
{
    /* A constrained size, such as E8-2s, has fewer CPUs than it is built on. */
    double cpus = reply_number(capability(sku, "vCPUsAvailable"), "", reply_number(capability(sku, "vCPUs"), "", 0));
    double cards = reply_number(capability(sku, "GPUs"), "", 0);
    const char *name = json_text(sku, "name");
    bool arm = text_equal(json_text(capability(sku, "CpuArchitectureType"), ""), "Arm64");
    cJSON *type = machine_type_new(job->arena, cpus, reply_number(capability(sku, "MemoryGB"), "", 0) * GIBIBYTE,
                                   has_nvidia_gpus(name) ? cards : 0, arm ? "arm64" : "amd64");

    if (type && text_starts_with(name, "Standard_NP"))
        json_put_number(job->arena, type, "fpgas", cards);
    return type;
}

/* Lists all the location's VM sizes, since the API has no way to ask for one. */
static cJSON *load_sizes(struct cloud_job *job, const void *location)
{
    const cJSON *skus = azure_list(
        job, (struct call){
                 .name = "ResourceSkus.List",
                 .permission = "Microsoft.Compute/skus/read on the subscription",
                 .url = call_url(job, azure_of(job)->management_url,
                                 "/subscriptions/%s/providers/Microsoft.Compute/skus?api-version=2021-07-01&$filter=%s",
                                 azure_of(job)->subscription,
                                 arena_printf(job->arena, "location eq '%s'", (const char *)location)),
             });
    cJSON *sizes = json_object(job->arena);

    json_each (sku, skus)
        if (text_equal(json_text(sku, "resourceType"), "virtualMachines") && json_text(sku, "name"))
            json_set(job->arena, sizes, json_text(sku, "name"), type_of(job, sku));
    return skus ? sizes : NULL;
}

/* Each size is cached by itself, so that the table of all sizes is not parsed for every set at every listing. */
static cJSON *load_size(struct cloud_job *job, const void *set)
{
    const char *location = json_text(set, "location"), *name = json_text(set, "sku.name");
    const cJSON *sizes =
        memo_get(job, arena_printf(job->arena, "sizes %s", location), MEMO_FIXED, load_sizes, location);
    cJSON *size = cJSON_GetObjectItem(sizes, name);

    if (sizes && !size)
        job_fail(job, FAULT_MISSING, "ResourceSkus.List: there is no size %s in %s", name, location);
    return size;
}

/* A tag's name cannot hold a slash, so "_" stands for one, and "~2" for "_". In a resource's name both are slashes. */
static const char *unescape(struct arena *arena, const char *tag)
{
    char *plain = arena_strdup(arena, tag), *end = plain;
    char escaped = strstr(tag, "node-template_resources_") ? '/' : '_';

    for (; *tag; tag++) {
        bool is_escape = text_starts_with(tag, "~2");
        *end++ = is_escape ? escaped : *tag == '_' ? '/' : *tag;
        tag += is_escape;
    }
    *end = '\0';
    return plain;
}

static void add_tags(struct template *template, const cJSON *tags)
{
    json_each (tag, tags)
        if (tag->string && !template_take_tag(template, unescape(template->arena, tag->string), tag->valuestring))
            template_default_label(template, tag->string, tag->valuestring);
}

static void add_place(struct template *template, const char *location, const char *zone_number)
{
    char *region = arena_strdup(template->arena, location);

    for (char *next = region; *next; next++)
        *next = (char)tolower((unsigned char)*next);
    const char *zone = zone_number ? arena_printf(template->arena, "%s-%s", region, zone_number) : NULL;
    template_place(template, region, zone ? zone : "0");
    /* Outside zones the disk driver gives the label an empty value, and its volumes ask for that value. */
    if (!json_member(template->labels, "topology.disk.csi.azure.com/zone"))
        template_label(template, "topology.disk.csi.azure.com/zone", zone ? zone : "");
}

/* AKS sets each of its labels with and without its prefix. */
static void add_aks_label(struct template *template, const char *name, const char *value)
{
    template_default_label(template, name, value);
    template_default_label(template, arena_printf(template->arena, "kubernetes.azure.com/%s", name), value);
}

/* The kubelet and Azure's node manager still set the deprecated names of these labels. */
static void add_beta_labels(struct template *template)
{
    static const char *const NAMES[][2] = {
        {"kubernetes.io/os", "beta.kubernetes.io/os"},
        {"kubernetes.io/arch", "beta.kubernetes.io/arch"},
        {"node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type"},
        {"topology.kubernetes.io/region", "failure-domain.beta.kubernetes.io/region"},
        {"topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"},
    };

    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        template_default_label(template, NAMES[i][1], json_text(json_member(template->labels, NAMES[i][0]), ""));
}

/* Where pods take their addresses from the node's subnet, the interface has one for each pod and one for the node. */
static int pod_addresses(const cJSON *profile)
{
    const cJSON *interface = json_first(json_at(profile, "networkProfile.networkInterfaceConfigurations"));
    int count = 0;

    json_each (address, json_at(interface, "properties.ipConfigurations"))
        count += !text_equal(json_text(address, "properties.privateIPAddressVersion"), "IPv6");
    return count - 1;
}

/* What AKS 1.29 and later reserve, by Microsoft's "Node resource reservations". */
static void add_aks_limits(struct template *template, const cJSON *profile)
{
    static const struct cpu_step CPU[] = {{1, 0.06}, {2, 0.04}, {4, 0.02}, {INFINITY, 0.01}};

    template_default_resource(template, "pods", pod_addresses(profile));
    template_default_resource(template, "pods", DEFAULT_MAX_PODS);
    template_default_reserve_cpu(template, CPU);
    template_default_reserve_memory(template, fmin((20 * template_capacity(template, "pods") + 50) * MEBIBYTE,
                                                   template_capacity(template, "memory") / 4));
    template_default_reserve(template, "ephemeral-storage", template_capacity(template, "ephemeral-storage") / 10);
}

bool azure_build_template(struct cloud_job *job, const struct cloud_group *group, struct template *template)
{
    const cJSON *set = group->facts, *profile = json_at(set, "properties.virtualMachineProfile");
    const cJSON *tags = json_at(set, "tags"), *disk = json_at(profile, "storageProfile.osDisk");
    const char *location = json_text(set, "location"), *size = json_text(set, "sku.name");
    const char *pool = json_text(tags, json_text(tags, "aks-managed-poolName") ? "aks-managed-poolName" : "poolName");
    bool spot = text_is_any(json_text(profile, "priority"), "Spot", "Low");

    add_tags(template, tags);
    template_spot(template, spot);
    if (spot && !text_equal(json_text(profile, "evictionPolicy"), "Delete"))
        template_complain(template, "its evicted machines stay in its capacity until their nodes are removed as "
                                    "unready; set its eviction policy to Delete");
    if (!location || !size)
        return job_garbled(job, "VirtualMachineScaleSets.List", "location or sku.name");
    add_place(template, location, json_text(json_first(json_at(set, "zones")), ""));
    template_default_label(template, "kubernetes.io/os",
                           json_at(profile, "osProfile.windowsConfiguration") ? "windows" : "linux");
    template_default_resource(template, "ephemeral-storage", json_number(disk, "diskSizeGB", 0) * GIBIBYTE);

    const cJSON *type =
        memo_get(job, arena_printf(job->arena, "size %s %s", location, size), MEMO_FIXED, load_size, set);
    template_machine(template, size, type);
    template_default_resource(template, "xilinx.com/fpga-xilinx_u250_gen3x16_xdma_shell_2_1-0",
                              json_number(type, "fpgas", 0));
    add_beta_labels(template);
    add_aks_label(template, "agentpool", pool);
    add_aks_label(template, "accelerator", json_number(type, "gpus", 0) > 0 ? "nvidia" : NULL);
    add_aks_label(template, "storagetier", json_text(disk, "managedDisk.storageAccountType"));
    if (disk)
        add_aks_label(template, "storageprofile", json_at(disk, "diffDiskSettings.option") ? "ephemeral" : "managed");
    if (pool)
        add_aks_limits(template, profile);
    return type;
}
