#include "core/decide/survey/template_daemons.h"

#include <string.h>

#include "core/base/intern.h"
#include "core/base/text.h"
#include "core/cluster/vpa/resize.h"
#include "core/cluster/vpa/vpa_index.h"
#include "core/cluster/workload.h"
#include "core/config/scheduler_config.h"
#include "core/fit/fit.h"
#include "core/fit/placement.h"

/* All that a new pod's size depends on. */
struct daemon_key {
    const struct workload *daemon_set;
    const struct shape *sample; /* of one of its pods, which shows what admission does to them; or NULL */
    int16_t on_model;           /* the sample ran on the member that the template came from */
    int16_t is_current;         /* the sample was made from the DaemonSet's present template */
    int32_t trusts_webhook;
};

struct daemon_catalog {
    const struct decision *decision;
    object_list daemon_sets;
    struct vpa_index vpas;
    struct map shape_by_key;         /* groups share an estimate only if they share these */
    struct map sample_by_daemon_set; /* by the DaemonSet's key; filled on first use */
    bool has_samples;
};

static void free_catalog(const void *thing)
{
    struct daemon_catalog *catalog = (struct daemon_catalog *)thing;

    vpa_index_free(&catalog->vpas);
    map_free(&catalog->shape_by_key);
    map_free(&catalog->sample_by_daemon_set);
}

struct daemon_catalog *daemon_catalog_new(const struct decision *decision)
{
    struct daemon_catalog *catalog = arena_new(decision->arena, struct daemon_catalog);

    catalog->decision = decision;
    catalog->daemon_sets = cluster_list(decision->arena, decision->cluster, KIND_DAEMON_SET);
    catalog->shape_by_key.key_size = sizeof(struct daemon_key);
    if (catalog->daemon_sets.count)
        vpa_index_build(&catalog->vpas, decision->cluster);
    arena_defer(decision->arena, free_catalog, catalog);
    return catalog;
}

/* NULL if the pod is not a present DaemonSet's. */
static const struct workload *daemon_set_of(const struct cluster *cluster, const struct pod *pod)
{
    const struct owner *owner = &pod->shape->owner;

    return text_equal(owner->kind, "DaemonSet")
               ? cluster_find(cluster, KIND_DAEMON_SET, pod->shape->namespace, owner->name)
               : NULL;
}

/* The DaemonSet's pod on the cluster's newest ready node, or NULL. */
static const struct pod *find_sample(struct daemon_catalog *catalog, const struct workload *daemon_set)
{
    const struct decision *decision = catalog->decision;
    const struct known_node *newest = NULL;

    for (int i = 0; !catalog->has_samples && i < decision->nodes.count; i++) {
        const struct known_node *node = decision->nodes.items[i];

        if (node->state == NODE_READY && (!newest || node->facts.node->created > newest->facts.node->created))
            newest = node;
    }
    catalog->has_samples = true;
    for (const struct pod *pod = newest ? newest->pods->first : NULL; pod; pod = pod->next) {
        const struct workload *owner = pod->daemonset ? daemon_set_of(decision->cluster, pod) : NULL;

        if (owner && !pod->object.problem && !pod_finished(pod))
            map_put(&catalog->sample_by_daemon_set, owner->object.key, (void *)pod);
    }
    return map_get(&catalog->sample_by_daemon_set, daemon_set->object.key);
}

/* The autoscaler whose webhook sizes the DaemonSet's new pods, be it ours or another's. NULL if there is none. */
static const struct vpa *find_vpa(const struct daemon_catalog *catalog, const struct workload *daemon_set)
{
    const struct decision *decision = catalog->decision;
    struct vpa_target target = {daemon_set->object.namespace, intern_find("DaemonSet"), daemon_set->object.name};
    const vpa_list *vpas = map_get(&catalog->vpas.by_target, &target);

    if (!vpas || vpas->items[0]->mode == MODE_OFF)
        return NULL;
    bool is_ours = vpa_is_ours(vpas->items[0], decision->settings->own_vpas);
    return is_ours && resize_objection(decision->cluster, decision->now) ? NULL : vpas->items[0];
}

static int64_t add_capped(int64_t left, int64_t right)
{
    int64_t sum;
    return __builtin_add_overflow(left, MAX_OF(right, 0), &sum) ? INT64_MAX : sum;
}

static int64_t request_of(const struct container *container, enum sized_resource resource)
{
    return container ? MAX_OF(0, size_of_amounts(&container->requests).of[resource]) : 0;
}

static const struct container *find_container(const struct shape *shape, const char *name)
{
    for (int i = 0; shape && i < shape->containers.count; i++)
        if (text_equal(shape->containers.items[i].name, name))
            return &shape->containers.items[i];
    return NULL;
}

/* The pod's request if an init container or a pod-level request sets it, and 0 if its containers add up to it. */
static int64_t floor_of(const struct shape *shape, enum sized_resource resource)
{
    int64_t whole = resource == SIZED_CPU ? shape->requests.cpu : shape->requests.memory;
    int64_t sum = MAX_OF(0, size_of_amounts(&shape->family->overhead).of[resource]);

    vec_each (container, &shape->containers)
        sum = add_capped(sum, request_of(container, resource));
    return whole > sum || shape->pod_level_requests.count ? whole : 0;
}

/* Adds up a new pod's request, container by container. The sample supplies what admission adds: default requests,
 * injected containers and overhead. If the model's pod was made from the present template, a larger request is the work
 * of a webhook that we do not know, so it stands. A VPA's answer replaces both only if our webhook is known to run. */
static int64_t work_out_request(const struct daemon_key *key, const resize_list *resizes, enum sized_resource resource)
{
    const struct shape *stated = key->daemon_set->shape, *sample = key->sample;
    bool sizes_stand = key->on_model && key->is_current;
    int64_t sum =
        MAX_OF(0, size_of_amounts(sample ? &sample->family->overhead : &stated->family->overhead).of[resource]);

    for (int i = 0; i < stated->containers.count; i++) {
        const struct container *container = &stated->containers.items[i];
        int64_t request = request_of(container, resource);

        if (sizes_stand || !request)
            request = MAX_OF(request, request_of(find_container(sample, container->name), resource));
        if (resizes->count && resizes->items[i].sized[resource])
            request = MAX_OF(key->trusts_webhook ? 0 : request, resizes->items[i].requests.of[resource]);
        sum = add_capped(sum, request);
    }
    for (int i = 0; sample && i < sample->containers.count; i++)
        if (!find_container(stated, sample->containers.items[i].name))
            sum = add_capped(sum, request_of(&sample->containers.items[i], resource));
    return MAX_OF(MAX_OF(sum, floor_of(stated, resource)), sizes_stand ? floor_of(sample, resource) : 0);
}

static const struct shape *work_out_shape(const struct decision *decision, const struct daemon_key *key,
                                          const struct vpa *vpa)
{
    const struct shape *stated = key->daemon_set->shape, *base = key->on_model ? key->sample : stated;
    struct shape *shape = arena_copy(decision->arena, base, sizeof *base);
    resize_list resizes = {0};

    if (vpa) {
        struct size_rules rules = size_rules_of(decision->cluster, stated->namespace);
        resizes = resize_work_out(decision->arena, stated, vpa, &vpa->recommendations, &rules);
    }
    if (!key->is_current) {
        shape->family = arena_copy(decision->arena, base->family, sizeof *base->family);
        shape->family->host_ports = stated->family->host_ports;
        shape->resource_claims = stated->resource_claims;
    }
    shape->owner.kind = intern_in(decision->arena, "DaemonSet");
    shape->owner.name = key->daemon_set->object.name;
    shape->requests = (struct resources){.cpu = work_out_request(key, &resizes, SIZED_CPU),
                                         .memory = work_out_request(key, &resizes, SIZED_MEMORY),
                                         .pods = base->requests.pods};
    if (key->is_current)
        amounts_raise(decision->arena, &shape->requests.others, &base->requests.others);
    amounts_raise(decision->arena, &shape->requests.others, &stated->requests.others);
    return shape;
}

/* False if nothing shows it, as with a manifest. `pod` may be NULL. */
static bool is_up_to_date(const struct pod *pod, const struct workload *daemon_set)
{
    return pod && daemon_set->template_generation &&
           labels_get(pod->labels, LABEL_TEMPLATE_GENERATION) == daemon_set->template_generation;
}

/* The pod that the DaemonSet would create today. `sample` may be NULL. */
static const struct pod *imagine_daemon(struct daemon_catalog *catalog, const struct workload *daemon_set,
                                        const struct pod *sample, bool on_model)
{
    const struct decision *decision = catalog->decision;
    const struct vpa *vpa = find_vpa(catalog, daemon_set);
    /* The daemon tests its webhook. Without a daemon, only a pod that the webhook has sized shows that one runs. */
    bool webhook_works = decision->history ? decision->input->webhook_works
                                           : sample && labels_get(sample->annotations, ANNOTATION_SIZED);
    struct daemon_key key = {daemon_set, sample ? sample->shape : NULL, on_model, is_up_to_date(sample, daemon_set),
                             vpa && webhook_works && vpa_is_ours(vpa, decision->settings->own_vpas)};
    const struct shape *shape = map_get(&catalog->shape_by_key, &key);

    if (!shape) {
        shape = work_out_shape(decision, &key, vpa);
        map_put(&catalog->shape_by_key, arena_copy(decision->arena, &key, sizeof key), (void *)shape);
    }
    struct pod *pod = on_model ? arena_copy(decision->arena, sample, sizeof *sample)
                               : (struct pod *)pod_imagine(decision->arena, shape, daemon_set->pod_labels);
    pod->shape = shape;
    return pod;
}

/* Whether the pod would stay pending even on an empty node, and so take no room. A provider's template may leave
 * resources out, and DRA may supply them, so only a member's lack of an extended resource counts. */
static bool can_never_run(const struct decision *decision, const struct known_group *group, const struct pod *pod)
{
    const struct resources *requests = &pod->shape->requests, *allocatable = &group->facts.template->allocatable;

    if (decision->settings->force_ds || pod->shape->node_critical)
        return false;
    if (group->status->template_node && !decision->cluster->objects[KIND_DEVICE_CLASS].count)
        vec_each (amount, &requests->others)
            if (amount->value > resources_get(allocatable, amount->name) && strchr(amount->name, '/') &&
                !scheduler_config_ignores(amount->name))
                return true;
    return requests->cpu > allocatable->cpu || requests->memory > allocatable->memory;
}

static const struct pod *find_pod_of(const pod_list *pods, const struct workload *daemon_set)
{
    vec_each (pod, pods) {
        const struct shape *shape = (*pod)->shape;

        if (shape->namespace == daemon_set->object.namespace && shape->owner.name == daemon_set->object.name &&
            text_equal(shape->owner.kind, "DaemonSet"))
            return *pod;
    }
    return NULL;
}

void find_daemons(struct daemon_catalog *catalog, struct known_group *group, const pod_list *seen)
{
    const struct decision *decision = catalog->decision;

    /* A pod is copied as it is if we cannot read a template for it, as with mirror pods. */
    vec_each (pod, seen) {
        const struct workload *owner = daemon_set_of(decision->cluster, *pod);
        bool has_template = owner && (owner->shape ? !owner->object.problem : owner->template.node_name != NULL);

        if (!has_template && !decision_is_expendable(decision, *pod))
            vec_add(decision->arena, &group->daemons, *pod);
    }
    vec_each (each, &catalog->daemon_sets) {
        const struct workload *daemon_set = *each;

        if (!daemon_set->shape || !fit_would_run_on(daemon_set->shape, group->facts.template))
            continue;
        const struct pod *own = find_pod_of(seen, daemon_set), *sample = own;
        /* An outdated pod may have containers that the template has lost, and they would pass for injected ones. */
        if (!is_up_to_date(own, daemon_set) && (!own || is_up_to_date(find_sample(catalog, daemon_set), daemon_set)))
            sample = find_sample(catalog, daemon_set);
        if ((own && daemon_set->object.problem) || (sample && decision_is_expendable(decision, sample)))
            continue;
        const struct pod *pod = imagine_daemon(catalog, daemon_set, sample, own && sample == own);
        if (own || !can_never_run(decision, group, pod))
            vec_add(decision->arena, &group->daemons, pod);
    }
}
