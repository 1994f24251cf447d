#include "providers/gce/template.h"

#include <string.h>

#include "core/base/input.h"
#include "core/base/quantity.h"
#include "core/base/text.h"
#include "providers/gce/api.h"

enum { LOCAL_SSD_GIBIBYTES = 375 };

static const char *metadata_item(const cJSON *properties, const char *key)
{
    return json_text(json_find(json_at(properties, "metadata.items"), "key", key), "value");
}

static double count_nvidia(const cJSON *accelerators, const char *type_key, const char *count_key)
{
    double count = 0;

    json_each (accelerator, accelerators)
        if (text_starts_with(last_segment(json_text(accelerator, type_key)), "nvidia-"))
            count += reply_number(accelerator, count_key, 0);
    return count;
}

/* Reads AUTOSCALER_ENV_VARS, which overrides the older variables for the same settings. The rest of kube-env holds
 * secret keys, and is not kept. */
static cJSON *read_kube_env(struct arena *arena, const char *text)
{
    struct error err;
    const cJSON *env = input_parse(arena, text ? text : "", &err);
    const char *arguments = json_text(env, "KUBELET_TEST_ARGS");
    const char *reserved = arguments ? strstr(arguments, "--kube-reserved=") : NULL;
    cJSON *settings = json_object(arena);

    json_put_bool(arena, settings, "garbled", !env);
    json_put_text(arena, settings, "node_labels", json_text(env, "NODE_LABELS"));
    json_put_text(arena, settings, "node_taints", json_text(env, "NODE_TAINTS"));
    if (reserved) {
        reserved = strchr(reserved, '=') + 1;
        json_put_text(arena, settings, "kube_reserved", arena_strndup(arena, reserved, strcspn(reserved, " \t\n")));
    }
    json_each (pair, pairs_parse(arena, json_text(env, "AUTOSCALER_ENV_VARS"), ';'))
        json_set(arena, settings, pair->string, json_from_text(arena, pair->valuestring));
    return settings;
}

static cJSON *load_instance_template(struct cloud_job *job, const void *url)
{
    struct arena *arena = job->arena;
    const cJSON *reply = gce_get(job, "instanceTemplates.get", url), *properties = json_at(reply, "properties");
    const char *type = last_segment(json_text(properties, "machineType"));
    cJSON *facts = json_object(arena);

    if (text_empty(type))
        return reply ? job_garbled_null(job, "instanceTemplates.get", "machineType") : NULL;
    json_put_text(arena, facts, "type", type);
    json_put_text(arena, facts, "price", metadata_item(properties, "autoscaler-price-per-hour"));
    json_put(arena, facts, "env", read_kube_env(arena, metadata_item(properties, "kube-env")));
    json_put_number(arena, facts, "gpus",
                    count_nvidia(json_at(properties, "guestAccelerators"), "acceleratorType", "acceleratorCount"));
    json_put_bool(arena, facts, "spot",
                  json_true(properties, "scheduling.preemptible") ||
                      text_equal(json_text(properties, "scheduling.provisioningModel"), "SPOT"));
    json_each (disk, json_at(properties, "disks"))
        if (json_true(disk, "boot"))
            json_put_number(arena, facts, "boot_disk", reply_number(disk, "initializeParams.diskSizeGb", 0) * GIBIBYTE);
    return facts;
}

/* The kernel keeps a share for its page tables and its own code, and a bounce buffer on all but small machines. */
static cJSON *usable_type(struct cloud_job *job, double cpus, double mebibytes, double gpus, const char *arch)
{
    double kernel = mebibytes / 64 + 16 + (mebibytes > 3072 ? 64 : 0);
    return machine_type_new(job->arena, cpus, (mebibytes - kernel) * MEBIBYTE, gpus, arch);
}

static cJSON *load_machine_type(struct cloud_job *job, const void *url)
{
    const cJSON *reply = gce_get(job, "machineTypes.get", url);
    const char *name = last_segment(url);
    bool arm = text_equal(json_text(reply, "architecture"), "ARM64") || text_starts_with(name, "t2a-") ||
               text_starts_with(name, "c4a-");
    cJSON *type =
        usable_type(job, reply_number(reply, "guestCpus", 0), reply_number(reply, "memoryMb", 0),
                    count_nvidia(json_at(reply, "accelerators"), "guestAcceleratorType", "guestAcceleratorCount"),
                    arm ? "arm64" : "amd64");

    return job_require(job, reply, type, "machineTypes.get", "guestCpus or memoryMb");
}

static const cJSON *machine_type(struct cloud_job *job, struct gce_place place, const char *name)
{
    /* A custom type's name holds its size: [FAMILY-]custom-CPUS-MEBIBYTES[-ext]. */
    string_list parts = text_split(job->arena, strstr(name, "custom-"), '-');
    double cpus, mebibytes;

    if (parts.count >= 3 && text_to_number(parts.items[1], &cpus) && text_to_number(parts.items[2], &mebibytes) &&
        cpus > 0 && mebibytes >= 256)
        return usable_type(job, cpus, mebibytes, 0, NULL);
    const char *url = call_url(job, gce_of(job)->compute_url, "/projects/%s/zones/%s/machineTypes/%s", place.project,
                               place.zone, name);
    return memo_get(job, url, MEMO_FIXED, load_machine_type, url);
}

static const cJSON *instance_template(struct cloud_job *job, const cJSON *manager)
{
    const char *link = json_text(manager, "instanceTemplate");

    /* A canary version has a size of its own. The version without one gets all the other machines. */
    json_each (version, json_at(manager, "versions"))
        if (json_text(version, "instanceTemplate") && !json_at(version, "targetSize.fixed") &&
            !json_at(version, "targetSize.percent"))
            link = json_text(version, "instanceTemplate");
    link = link ? link : json_text(json_first(json_at(manager, "versions")), "instanceTemplate");
    /* The link names another host than the one we call, so only its path is taken. */
    const char *path = link ? strstr(link, "/projects/") : NULL;
    if (!path)
        return job_garbled_null(job, "instanceGroupManagers.list", "instanceTemplate");
    const char *url = arena_printf(job->arena, "%s%s", gce_of(job)->compute_url, path);
    return memo_get(job, url, MEMO_FIXED, load_instance_template, url);
}

/* `amount` is a quantity or a percentage. */
static void reserve(struct template *template, const char *resource, const char *amount)
{
    struct error err;
    int64_t thousandths;
    double percent;

    if (text_ends_with(amount, "%") &&
        text_to_number(arena_strndup(template->arena, amount, strlen(amount) - 1), &percent))
        template_reserve(template, resource, template_capacity(template, resource) * percent / 100);
    else if (amount && quantity_parse(amount, QUANTITY_THOUSANDTHS, &thousandths, &err))
        template_reserve(template, resource, (double)thousandths / 1000);
    else
        template_complain(template, "kube-env: the reserved %s is ignored: \"%s\" is not a quantity", resource,
                          amount ? amount : "");
}

static void add_reservations(struct template *template, const cJSON *env)
{
    const cJSON *eviction = pairs_parse(template->arena, json_text(env, "evictionHard"), ',');
    const char *memory = json_text(json_member(eviction, "memory.available"), "");
    const char *disk = json_text(json_member(eviction, "nodefs.available"), "");

    if (!json_text(env, "kube_reserved"))
        return;
    json_each (pair, pairs_parse(template->arena, json_text(env, "kube_reserved"), ','))
        reserve(template, pair->string, pair->valuestring);
    reserve(template, "memory", memory ? memory : "100Mi");
    reserve(template, "ephemeral-storage", disk ? disk : "10%");
}

/* An estimate: the file system takes a 64th, and a boot disk has the system's own partitions too. */
static double ephemeral_storage(const cJSON *facts)
{
    double local = reply_number(facts, "env.ephemeral_storage_local_ssd_count", 0) * LOCAL_SSD_GIBIBYTES * GIBIBYTE;
    return local > 0 ? local * 63 / 64 : json_number(facts, "boot_disk", 0) * 63 / 64 - 4.25 * GIBIBYTE;
}

bool gce_build_template(struct cloud_job *job, const struct cloud_group *group, struct template *template)
{
    struct gce_place place = gce_place_of(job->arena, group->id);
    const cJSON *facts = instance_template(job, group->facts), *env = json_at(facts, "env");

    if (json_text(group->facts, "status.autoscaler"))
        template_complain(template, "Compute Engine's own autoscaler is attached to it, and must be turned off");
    if (!facts)
        return false;
    if (json_true(env, "garbled"))
        template_complain(template, "kube-env is ignored: it is not valid YAML");
    template_price(template, json_text(facts, "price"));
    template_spot(template, json_true(facts, "spot"));
    template_labels(template, json_text(env, "node_labels"));
    template_taints(template, json_text(env, "node_taints"));
    json_each (pair, pairs_parse(job->arena, json_text(env, "extended_resources"), ','))
        template_resource(template, pair->string, pair->valuestring);
    json_each (pair, pairs_parse(job->arena, json_text(env, "autoscaling_options"), ','))
        template_option(template, pair->string, pair->valuestring);
    template_default_label(template, "kubernetes.io/os", json_text(env, "os"));
    template_default_label(template, "kubernetes.io/arch", json_text(env, "arch"));
    template_default_label(template, "topology.gke.io/zone", place.zone);
    template_place(template, gce_region_of(job->arena, place.zone), place.zone);
    template_default_resource(template, "nvidia.com/gpu", json_number(facts, "gpus", 0));
    template_default_resource(template, "ephemeral-storage", ephemeral_storage(facts));

    const cJSON *type = machine_type(job, place, json_text(facts, "type"));
    template_machine(template, json_text(facts, "type"), type);
    add_reservations(template, env);
    return type;
}
