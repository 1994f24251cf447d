#include "providers/clusterapi/template.h"

#include <string.h>

#include "core/base/text.h"
#include "providers/clusterapi/api.h"

#define CAPACITY "capacity.cluster-autoscaler.kubernetes.io/"

static cJSON *load_infrastructure(struct cloud_job *job, const void *argument)
{
    const cJSON *object = clusterapi_get(job, *(const struct object_ref *)argument);
    const cJSON *machine = json_at(object, "spec.template.spec");
    const char *type = json_text(machine, "instanceType");
    cJSON *facts = json_object(job->arena);

    json_put(job->arena, facts, "capacity", json_copy(job->arena, json_at(object, "status.capacity")));
    json_put(job->arena, facts, "node", json_copy(job->arena, json_at(object, "status.nodeInfo")));
    /* The instance type and spot settings are outside Cluster API's contract. These are the fields that its providers
     * for AWS, Google and Azure use. */
    json_put_text(job->arena, facts, "type", type ? type : json_text(machine, "vmSize"));
    json_put_bool(job->arena, facts, "spot",
                  json_at(machine, "spotMarketOptions") || json_at(machine, "spotVMOptions") ||
                      json_true(machine, "preemptible") || text_equal(json_text(machine, "marketType"), "Spot") ||
                      text_equal(json_text(machine, "provisioningModel"), "Spot"));
    return object ? facts : NULL;
}

static const cJSON *infrastructure_of(struct cloud_job *job, const cJSON *object)
{
    const cJSON *link = json_at(object, "spec.template.spec.infrastructureRef");
    struct object_ref ref = {
        .kind = json_text(link, "kind"),
        .namespace = json_text(object, "metadata.namespace"),
        .name = json_text(link, "name"),
        .api_version = json_text(link, "apiVersion"),
    };

    if (text_empty(ref.kind) || text_empty(ref.name) || (!ref.api_version && !json_text(link, "apiGroup")))
        return job_fail_null(job, FAULT_REFUSED, "it has no valid spec.template.spec.infrastructureRef");
    if (!ref.api_version && !(ref.api_version = clusterapi_version_of_kind(job, json_text(link, "apiGroup"), ref.kind)))
        return NULL;
    return memo_get(job, arena_printf(job->arena, "%s %s %s/%s", ref.api_version, ref.kind, ref.namespace, ref.name),
                    MEMO_EDITABLE, load_infrastructure, &ref);
}

/* Cluster API copies only these labels from a Machine to its Node. */
static bool reaches_the_node(struct arena *arena, const char *label)
{
    const char *domain = arena_printf(arena, ".%.*s", (int)strcspn(label, "/"), label);

    return text_equal(domain, ".node-role.kubernetes.io") ||
           text_ends_with(domain, ".node-restriction.kubernetes.io") ||
           text_ends_with(domain, ".node.cluster.x-k8s.io");
}

/* `list` is "DRIVER=LIMIT,...", where a limit of 0 means none. It replaces an earlier list. */
static void add_csi_drivers(struct template *template, const char *list)
{
    struct arena *arena = template->arena;
    cJSON *drivers = json_array(arena);

    for (const char *next = list; !text_empty(next); next += strspn(next, ", ")) {
        size_t length = strcspn(next, ", ");
        char *name = arena_strndup(arena, next, length), *equals = strchr(name, '=');
        int64_t limit;

        next += length;
        if (!length)
            continue;
        if (!equals || equals == name || !text_to_integer(equals + 1, &limit) || limit < 0 || limit > INT32_MAX) {
            template_complain(template, "csi-driver: \"%s\" is not DRIVER=LIMIT", name);
            continue;
        }
        *equals = '\0';
        cJSON *driver = json_append(drivers, json_object(arena));
        json_put_text(arena, driver, "name", name);
        if (limit)
            json_put_number(arena, driver, "attachLimit", (double)limit);
    }
    if (drivers->child)
        json_put(arena, template->spec, "storage.drivers", drivers);
}

/* The annotations say only how many GPUs a driver publishes. They get the names and the `type` of NVIDIA's. */
static void add_dra_devices(struct template *template, const char *driver, const char *count_text)
{
    enum { MOST_DEVICES_IN_SLICE = 128 };
    struct arena *arena = template->arena;
    int64_t count;

    if (text_empty(driver))
        return;
    if (!count_text || !text_to_integer(count_text, &count) || count < 1 || count > MOST_DEVICES_IN_SLICE) {
        template_complain(template, "dra-driver needs a gpu-count from 1 to %d", MOST_DEVICES_IN_SLICE);
        return;
    }
    cJSON *slice =
        json_append(json_put(arena, template->spec, "resourceSlices", json_array(arena)), json_object(arena));
    json_put_text(arena, slice, "driver", driver);
    for (int i = 0; i < count; i++) {
        cJSON *device = json_add_object(arena, slice, "devices");

        json_put_text(arena, device, "name", arena_printf(arena, "gpu-%d", i));
        json_put_text(arena, device, "attributes.type.string", "gpu");
    }
}

static void add_annotations(struct cloud_job *job, const cJSON *object, struct template *template)
{
    static const char *const RESOURCES[][2] = {
        {CAPACITY "cpu", "cpu"},
        {CAPACITY "memory", "memory"},
        {CAPACITY "ephemeral-disk", "ephemeral-storage"},
        {CAPACITY "maxPods", "pods"},
    };
    const char *options = clusterapi_key(job, "autoscaling-options-");
    const char *gpu = clusterapi_annotation(object, CAPACITY "gpu-type");
    const char *spot = clusterapi_annotation(object, "autoscaler.lua/spot");

    for (size_t i = 0; i < COUNT_OF(RESOURCES); i++)
        template_resource(template, RESOURCES[i][1], clusterapi_annotation(object, RESOURCES[i][0]));
    if (gpu)
        template_resource(template, gpu, clusterapi_annotation(object, CAPACITY "gpu-count"));
    add_dra_devices(template, clusterapi_annotation(object, CAPACITY "dra-driver"),
                    clusterapi_annotation(object, CAPACITY "gpu-count"));
    template_labels(template, clusterapi_annotation(object, CAPACITY "labels"));
    template_taints(template, clusterapi_annotation(object, CAPACITY "taints"));
    add_csi_drivers(template, clusterapi_annotation(object, CAPACITY "csi-driver"));
    template_price(template, clusterapi_annotation(object, PRICE_TAG));
    if (spot)
        template_spot(template, setting_is_true(spot));
    json_each (annotation, json_at(object, "metadata.annotations"))
        if (text_starts_with(annotation->string, options))
            template_option(template, annotation->string + strlen(options), annotation->valuestring);
}

bool clusterapi_build_template(struct cloud_job *job, const struct cloud_group *group, struct template *template)
{
    const cJSON *object = group->facts, *infrastructure = infrastructure_of(job, object);

    if (!infrastructure && fault_is_delay(&job->fault))
        return false;
    json_each (amount, json_at(infrastructure, "capacity"))
        template_resource(template, amount->string,
                          amount->valuestring ? amount->valuestring : json_to_text(job->arena, amount));
    template_spot(template, json_true(infrastructure, "spot"));
    json_each (taint, json_at(object, "spec.template.spec.taints"))
        template_taint(
            template, json_text(taint, "key"),
            arena_printf(job->arena, "%s:%s", json_text_or(taint, "value", ""), json_text_or(taint, "effect", "")));
    add_annotations(job, object, template);
    json_each (label, json_at(object, "spec.template.metadata.labels"))
        if (reaches_the_node(job->arena, label->string) && !json_member(template->labels, label->string))
            template_label(template, label->string, label->valuestring);
    template_machine(template, json_text(infrastructure, "type"), NULL);
    template_place(template, NULL, json_text(object, "spec.template.spec.failureDomain"));
    template_default_label(template, "kubernetes.io/os", json_text(infrastructure, "node.operatingSystem"));
    template_default_label(template, "kubernetes.io/arch", json_text(infrastructure, "node.architecture"));
    template_default_label(template, "kubernetes.io/arch", setting("CAPI_SCALE_ZERO_DEFAULT_ARCH"));

    return (template_capacity(template, "cpu") > 0 && template_capacity(template, "memory") > 0) ||
           job_fail(job, FAULT_REFUSED,
                    "%s; to grow from zero, annotate it with " CAPACITY "cpu and " CAPACITY "memory",
                    infrastructure ? "its infrastructure template has no status.capacity" : job->fault.message);
}
