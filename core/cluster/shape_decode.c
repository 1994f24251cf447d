/* Reads where a pod may run. */
#include "core/cluster/shape_decode.h"

#include "core/base/intern.h"
#include "core/base/text.h"
#include "core/cluster/scheduler_gates.h"
#include "core/cluster/shape_requests.h"
#include "core/cluster/storage.h"

#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"

/* Each term or constraint needs a count of pods over the whole cluster, so one pod may not bring thousands. */
enum { MAX_TERMS = 100 };

/* Returns a short interned id for `text`, and frees `text`. */
static const char *intern_digest(struct arena *arena, struct buffer *text)
{
    SCOPED(arena) scratch = {0};
    const char *id = intern_in(arena, digest_format(&scratch, digest_of(buffer_text(text), text->length), 32));

    buffer_free(text);
    return id;
}

struct owner owner_read(struct reader *reader, const cJSON *object)
{
    json_each (reference, read_objects(reader, object, "metadata.ownerReferences"))
        if (read_bool(reader, reference, "controller", false))
            return (struct owner){
                .api_version = read_name(reader, reference, "apiVersion", ""),
                .kind = read_required_name(reader, reference, "kind"),
                .name = read_required_name(reader, reference, "name"),
                .uid = read_name(reader, reference, "uid", ""),
            };
    return (struct owner){0};
}

static bool may_restart_all(const cJSON *containers)
{
    json_each (container, containers)
        json_each (rule, json_member(container, "restartPolicyRules"))
            if (text_equal(json_text(rule, "action"), "RestartAllContainers"))
                return true;
    return false;
}

static unsigned read_needed_features(struct reader *reader, const cJSON *spec)
{
    unsigned features = 0;

    if (may_restart_all(json_member(spec, "containers")) || may_restart_all(json_member(spec, "initContainers")))
        features |= FEATURE_RESTART_ALL_CONTAINERS;
    if (!read_bool(reader, spec, "hostUsers", true) && read_bool(reader, spec, "hostNetwork", false))
        features |= FEATURE_HOST_NETWORK_IN_USER_NAMESPACE;
    return features;
}

static void read_placement(struct reader *reader, const cJSON *spec, struct shape *shape)
{
    static const char *const operators[] = {"Equal", "Exists", "Gt", "Lt", NULL};
    struct buffer text = {0};

    shape->family->node_selector = selector_read_map(reader, spec, "nodeSelector");
    shape->family->node_affinity = node_selector_read(reader, spec, "affinity.nodeAffinity." REQUIRED);
    json_each (entry, read_objects(reader, spec, "tolerations")) {
        struct toleration toleration = {
            .key = read_name(reader, entry, "key", NULL),
            .value = read_name(reader, entry, "value", ""),
            .op = read_choice(reader, entry, "operator", operators, TOLERATION_EQUAL),
            .effect = (enum taint_effect)read_choice(reader, entry, "effect", taint_effect_names, EFFECT_ANY),
        };
        vec_add(reader->arena, &shape->family->tolerations, toleration);
    }
    shape->family->needed_features = read_needed_features(reader, spec);
    buffer_printf(&text, "%u ", shape->family->needed_features);
    json_print(&text, json_at(spec, "nodeSelector"));
    json_print(&text, json_at(spec, "affinity.nodeAffinity"));
    json_print(&text, json_at(spec, "tolerations"));
    shape->family->placement_id = intern_digest(reader->arena, &text);
}

bool container_is_sidecar(const cJSON *container)
{
    return text_equal(json_text(container, "restartPolicy"), "Always");
}

static void read_host_ports(struct reader *reader, const cJSON *container, bool host_network, struct shape *shape)
{
    json_each (entry, read_objects(reader, container, "ports")) {
        struct host_port port = {.port = read_count(reader, entry, "hostPort", 0)};

        if (!port.port && host_network)
            port.port = read_count(reader, entry, "containerPort", 0);
        if (!port.port)
            continue;
        port.protocol = read_name(reader, entry, "protocol", "TCP");
        port.address = read_name(reader, entry, "hostIP", NULL);
        if (text_equal(port.address, "0.0.0.0"))
            port.address = NULL;
        vec_add(reader->arena, &shape->family->host_ports, port);
    }
}

static struct pod_term read_pod_term(struct reader *reader, const cJSON *entry, const char *own_namespace)
{
    struct buffer text = {0};
    struct pod_term term = {
        .topology_key = read_required_name(reader, entry, "topologyKey"),
        .pods = selector_read(reader, entry, "labelSelector"),
        .namespaces = read_names(reader, entry, "namespaces"),
        .namespace_selector = selector_read(reader, entry, "namespaceSelector"),
    };

    if (!term.namespaces.count && term.namespace_selector.matches_nothing)
        vec_add(reader->arena, &term.namespaces, own_namespace);
    vec_sort(&term.namespaces, compare_leading_strings);
    json_print(&text, entry);
    json_print_string(&text, own_namespace);
    term.id = intern_digest(reader->arena, &text);
    return term;
}

/* Whether a list that holds `count` terms may take another. If not, that is a fault at `path`. */
static bool has_room(struct reader *reader, const cJSON *spec, const char *path, int count, struct shape *shape)
{
    if (count < MAX_TERMS)
        return true;
    shape->family->has_too_many_terms = true;
    reader_fail(reader, spec, path, "has more than the limit of %d entries", MAX_TERMS);
    return false;
}

static pod_term_list read_pod_terms(struct reader *reader, const cJSON *spec, const char *path, struct shape *shape,
                                    bool keeps_all)
{
    pod_term_list terms = {0};

    json_each (entry, read_objects(reader, spec, path))
        if (has_room(reader, spec, path, terms.count, shape) || keeps_all)
            vec_add(reader->arena, &terms, read_pod_term(reader, entry, shape->namespace));
    return terms;
}

/* Whether any term of a podAffinity or podAntiAffinity, required or preferred, says which namespaces it covers. */
static bool names_namespaces(const cJSON *affinity)
{
    json_each (terms, affinity)
        json_each (entry, terms) {
            const cJSON *preferred = json_at(entry, "podAffinityTerm"), *term = preferred ? preferred : entry;

            if (json_first(json_at(term, "namespaces")) || json_at(term, "namespaceSelector"))
                return true;
        }
    return false;
}

bool spread_read(struct reader *reader, const cJSON *entry, struct spread *spread)
{
    static const char *const actions[] = {"DoNotSchedule", "ScheduleAnyway", NULL};
    static const char *const policies[] = {"Ignore", "Honor", NULL};

    if (read_choice(reader, entry, "whenUnsatisfiable", actions, 0) != 0)
        return false;
    *spread = (struct spread){
        .topology_key = read_required_name(reader, entry, "topologyKey"),
        .pods = selector_read(reader, entry, "labelSelector"),
        .match_label_keys = read_names(reader, entry, "matchLabelKeys"),
        .max_skew = read_count(reader, entry, "maxSkew", 1),
        .min_domains = read_count(reader, entry, "minDomains", 1),
        .honors_affinity = read_choice(reader, entry, "nodeAffinityPolicy", policies, 1),
        .honors_taints = read_choice(reader, entry, "nodeTaintsPolicy", policies, 0),
    };
    if (scheduler_gate_is_off[GATE_SPREAD_MATCH_LABEL_KEYS])
        spread->match_label_keys.count = 0;
    return true;
}

static void read_spreads(struct reader *reader, const cJSON *spec, struct shape *shape)
{
    json_each (entry, read_objects(reader, spec, "topologySpreadConstraints")) {
        struct spread spread;

        shape->family->states_spreads = true;
        if (!spread_read(reader, entry, &spread))
            continue;
        if (!has_room(reader, spec, "topologySpreadConstraints", shape->family->spreads.count, shape))
            return;
        vec_add(reader->arena, &shape->family->spreads, spread);
    }
}

static void count_claim_uses(const cJSON *containers, struct shape *shape)
{
    enum { MOST_COUNTED = 64 }; /* a pod with more claims is not simulated */

    for (int i = 0; i < MIN_OF(shape->resource_claims.count, MOST_COUNTED); i++)
        json_each (container, containers)
            json_each (use, json_at(container, "resources.claims"))
                shape->resource_claims.items[i].containers +=
                    text_equal(json_text(use, "name"), shape->resource_claims.items[i].name);
}

void shape_decode(struct reader *reader, const cJSON *pod, struct shape *shape)
{
    const cJSON *spec = read_object(reader, pod, "spec");
    bool host_network = read_bool(reader, spec, "hostNetwork", false);
    double grace = read_number(reader, spec, "terminationGracePeriodSeconds", 30);

    shape->namespace = read_name(reader, pod, "namespace", "default");
    shape->owner = owner_read(reader, pod);
    shape->family->scheduler = read_name(reader, spec, "schedulerName", "default-scheduler");
    shape->family->pod_group.workload = read_name(reader, spec, "workloadRef.name", NULL);
    shape->family->pod_group.replica_key = read_name(reader, spec, "workloadRef.podGroupReplicaKey", NULL);
    shape->family->pod_group.name =
        read_name(reader, spec,
                  shape->family->pod_group.workload ? "workloadRef.podGroup" : "schedulingGroup.podGroupName", NULL);
    if (scheduler_gate_is_off[GATE_GENERIC_WORKLOAD] || scheduler_gate_is_off[GATE_GANG_SCHEDULING])
        shape->family->pod_group = (__typeof__(shape->family->pod_group)){0};
    shape->priority = read_int(reader, spec, "priority", 0);
    shape->grace_seconds = (int32_t)MAX_OF(0, MIN_OF(grace, INT32_MAX));
    shape->gated = json_first(read_objects(reader, spec, "schedulingGates")) != NULL;
    json_each (entry, read_objects(reader, spec, "resourceClaims"))
        vec_add(reader->arena, &shape->resource_claims,
                (struct pod_claim){read_required_name(reader, entry, "name"),
                                   read_name(reader, entry, "resourceClaimName", NULL),
                                   read_name(reader, entry, "resourceClaimTemplateName", NULL), 0});
    count_claim_uses(json_member(spec, "initContainers"), shape);
    count_claim_uses(json_member(spec, "containers"), shape);
    shape->never_preempts = text_equal(read_borrowed(reader, spec, "preemptionPolicy"), "Never");
    shape->family->priority_class = read_name(reader, spec, "priorityClassName", NULL);
    shape->has_deadline = json_at(spec, "activeDeadlineSeconds") != NULL;
    shape->family->has_cross_namespace_affinity = names_namespaces(json_at(spec, "affinity.podAffinity")) ||
                                                  names_namespaces(json_at(spec, "affinity.podAntiAffinity"));
    shape->node_critical = text_equal(shape->family->priority_class, "system-node-critical") && !shape->never_preempts;

    shape_decode_requests(reader, pod, shape, NULL);
    shape_decode_volumes(reader, pod, shape);
    read_placement(reader, spec, shape);
    json_each (container, read_objects(reader, spec, "containers"))
        read_host_ports(reader, container, host_network, shape);
    json_each (container, read_objects(reader, spec, "initContainers"))
        if (container_is_sidecar(container))
            read_host_ports(reader, container, host_network, shape);
    shape->family->affinity = read_pod_terms(reader, spec, "affinity.podAffinity." REQUIRED, shape, false);
    /* A pod with too many terms is not simulated, but where it runs, each of them still keeps other pods away. */
    shape->family->anti_affinity = read_pod_terms(reader, spec, "affinity.podAntiAffinity." REQUIRED, shape, true);
    read_spreads(reader, spec, shape);
}

/* The volumes of a pod that bear on where it runs or whether it may be evicted. */

static const struct claim *read_claim_template(struct reader *reader, const cJSON *entry)
{
    const cJSON *template = read_object(reader, entry, "ephemeral.volumeClaimTemplate");

    if (!json_member(template, "spec"))
        return NULL;
    struct claim *claim = arena_new(reader->arena, struct claim);
    claim_decode(reader, template, claim);
    return claim;
}

static bool read_volume(struct reader *reader, const cJSON *entry, struct volume *volume)
{
    const cJSON *empty_dir = read_object(reader, entry, "emptyDir");
    struct disk disk = disk_read(reader, entry);

    if (json_member(entry, "persistentVolumeClaim")) {
        volume->source = VOLUME_CLAIM;
        volume->id = read_required_name(reader, entry, "persistentVolumeClaim.claimName");
    } else if (json_member(entry, "ephemeral")) {
        volume->source = VOLUME_EPHEMERAL;
        volume->claim_template = read_claim_template(reader, entry);
    } else if (json_member(entry, "hostPath") || (empty_dir && !text_equal(json_text(empty_dir, "medium"), "Memory"))) {
        volume->source = VOLUME_LOCAL;
    } else if (disk.id) {
        *volume =
            (struct volume){.source = VOLUME_DISK, .id = disk.id, .driver = disk.driver, .shareable = disk.shareable};
    } else {
        return false;
    }
    volume->name = read_name(reader, entry, "name", "");
    return true;
}

void shape_decode_volumes(struct reader *reader, const cJSON *pod, struct shape *shape)
{
    shape->volumes = (__typeof__(shape->volumes)){0};
    shape->has_ephemeral_volume = false;
    json_each (entry, read_objects(reader, pod, "spec.volumes")) {
        struct volume volume = {0};
        if (!read_volume(reader, entry, &volume))
            continue;
        shape->has_ephemeral_volume |= volume.source == VOLUME_EPHEMERAL;
        vec_add(reader->arena, &shape->volumes, volume);
    }
}
