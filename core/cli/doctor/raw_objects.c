#include "core/cli/doctor/raw_objects.h"

#include <string.h>

#include "core/base/text.h"
#include "core/cluster/names.h"
#include "core/net/server.h"
#include "providers/common/settings.h"

static string_list command_line_of(struct arena *arena, const cJSON *container)
{
    string_list words = {0};

    if (!json_first(json_at(container, "command")) &&
        text_starts_with(cJSON_GetStringValue(json_first(json_at(container, "args"))), "-"))
        vec_add(arena, &words, "");
    for (int i = 0; i < 2; i++)
        json_each (word, json_at(container, i ? "args" : "command"))
            if (cJSON_IsString(word))
                vec_add(arena, &words, word->valuestring);
    return words;
}

static bool runs_program(const cJSON *container, const char *name)
{
    return text_starts_with(last_segment(json_text(container, "image")), name) ||
           text_equal(last_segment(cJSON_GetStringValue(json_first(json_at(container, "command")))), name);
}

/* Other projects have images called "autoscaler" too, but none of them takes these flags. */
static bool is_node_autoscaler(const cJSON *container)
{
    if (runs_program(container, "cluster-autoscaler"))
        return true;
    for (int i = 0; i < 2 && runs_program(container, "autoscaler"); i++)
        json_each (word, json_at(container, i ? "args" : "command"))
            if (text_starts_with(word->valuestring, "--cloud-") || text_starts_with(word->valuestring, "--nodes") ||
                text_starts_with(word->valuestring, "--node-group-auto-discovery"))
                return true;
    return false;
}

static void check_address(struct arena *arena, string_list *faults, const char *flag, const char *address)
{
    struct error err;

    if (!server_address_check(address, &err))
        vec_add(arena, faults, arena_printf(arena, "%s: \"%s\": %s", flag, address, err.message));
}

/* Parses the daemon's arguments into `options`. Returns each thing that would stop it from starting, as far as that
 * shows without the cluster and the cloud. */
static string_list find_start_faults(struct arena *arena, struct options *options, const string_list *arguments)
{
    string_list faults = options_parse_all(options, arguments->count, (char *const *)arguments->items, arena);
    const struct settings *settings = &options->settings;
    const struct provider_type *type;
    struct error err;

    if (options->words.count)
        vec_add(arena, &faults, arena_printf(arena, "stray word \"%s\"", options->words.items[0]));
    vec_each (name, &options->given)
        if (!flag_suits(options_find_flag(arena_printf(arena, "--%s", *name)), ""))
            vec_add(arena, &faults, arena_printf(arena, "--%s is not for the daemon", *name));
    if (*settings->cloud_provider && !find_provider_type(options, &type, &err))
        vec_add(arena, &faults, arena_strdup(arena, err.message));
    vec_each (value, &settings->nodes) {
        struct bounds bounds;
        const char *name;

        if (!nodes_flag_parse(arena, *value, &bounds, &name, &err))
            vec_add(arena, &faults, arena_printf(arena, "--nodes=%s: %s", *value, err.message));
    }
    check_address(arena, &faults, "--address", settings->address);
    if (*settings->api_address)
        check_address(arena, &faults, "--api-address", settings->api_address);
    return faults;
}

static void read_flags(struct arena *arena, struct installation *installation, const string_list *words)
{
    struct options *options = options_new_in(arena);
    string_list arguments = {0};

    if (!words->count || text_is_any(last_segment(words->items[0]), "sh", "bash"))
        return;
    for (int i = 1; i < words->count; i++)
        vec_add(arena, &arguments, arena_strdup(arena, words->items[i]));
    string_list faults = find_start_faults(arena, options, &arguments);
    /* A pod that runs a command is no daemon. */
    if (arguments.count && options->words.count && *arguments.items[0] != '-' && installation->ours)
        return;
    /* The kubelet fills in $(NAME) from the environment, so a value that has one cannot be judged. */
    vec_each (fault, &faults)
        if (!strstr(*fault, "$("))
            vec_add(arena, &installation->faults, *fault);
    if (!faults.count)
        installation->options = options;
}

static void note_autoscaler(struct doctor *doctor, const cJSON *pod, const cJSON *container, bool karpenter)
{
    struct arena *arena = doctor->arena;
    const char *namespace = json_text(pod, "metadata.namespace"), *account = json_text(pod, "spec.serviceAccountName");
    const char *key = cluster_key_of(arena, KIND_POD, pod);
    string_list words = command_line_of(arena, container);
    struct installation *installation = NULL;

    account = arena_printf(arena, "%s/%s", namespace ? namespace : "default", account ? account : "default");
    const char *id = arena_printf(arena, "%s %s", account, text_join(arena, &words, " "));
    vec_each (known, &doctor->installations)
        if (text_equal((*known)->id, id))
            installation = *known;
    if (!installation) {
        installation = arena_new(arena, struct installation);
        *installation = (struct installation){.id = id,
                                              .service_account = account,
                                              .karpenter = karpenter,
                                              .ours = runs_program(container, "autoscaler")};
        json_each (variable, json_at(container, "env"))
            if (text_equal(json_text(variable, "name"), "CLUSTER_AUTOSCALER_PRIORITY_CONFIG"))
                installation->priorities = arena_strdup(arena, json_text(variable, "value"));
        if (!karpenter)
            read_flags(arena, installation, &words);
        vec_add(arena, &doctor->installations, installation);
    }
    installation->placed |= !text_empty(json_text(pod, "spec.nodeName"));
    string_list_add_once(arena, &installation->pods, key);
}

static void note_pod(struct doctor *doctor, const cJSON *pod)
{
    const cJSON *containers = json_at(pod, "spec.containers");
    const char *application = json_text(json_member(json_at(pod, "metadata.labels"), "app.kubernetes.io/name"), "");

    if (json_at(pod, "metadata.deletionTimestamp") ||
        text_is_any(json_text(pod, "status.phase"), "Succeeded", "Failed"))
        return;
    if (text_equal(application, "karpenter"))
        note_autoscaler(doctor, pod, json_first(containers), true);
    json_each (container, containers)
        if (is_node_autoscaler(container))
            note_autoscaler(doctor, pod, container, false);
}

static void note_misplaced(struct doctor *doctor, enum kind kind, const cJSON *json)
{
    const cJSON *annotations = json_at(json, "metadata.annotations"), *labels = json_at(json, "metadata.labels");
    const cJSON *of_pods = json_at(json, "spec.template.metadata.annotations");
    const char *own = kind == KIND_NODE ? ANNOTATION_SCALE_DOWN_DISABLED : ANNOTATION_SAFE_TO_EVICT;
    string_list *list = NULL;

    if (json_member(labels, own) && !json_member(annotations, own) && (kind == KIND_NODE || kind == KIND_POD))
        list = &doctor->misplaced_as_labels;
    else if ((kind != KIND_POD && json_member(annotations, ANNOTATION_SAFE_TO_EVICT) &&
              !json_member(of_pods, ANNOTATION_SAFE_TO_EVICT)) ||
             (kind != KIND_NODE && json_member(annotations, ANNOTATION_SCALE_DOWN_DISABLED)))
        list = &doctor->misplaced_on_objects;
    if (list)
        vec_add(doctor->arena, list,
                arena_printf(doctor->arena, "%s %s", kinds[kind].name, cluster_key_of(doctor->arena, kind, json)));
}

void doctor_on_object(void *context, enum kind kind, const cJSON *json)
{
    struct doctor *doctor = context;

    if (kind == KIND_POD)
        note_pod(doctor, json);
    if (kind == KIND_POD || kind == KIND_NODE || (kind >= KIND_DAEMON_SET && kind <= KIND_DEPLOYMENT))
        note_misplaced(doctor, kind, json);
    json_each (entry, kind == KIND_HPA ? json_at(json, "metadata.managedFields") : NULL)
        if (text_equal(json_text(entry, "manager"), "kube-controller-manager"))
            vec_add(doctor->arena, &doctor->hpas_of_builtin_controller, cluster_key_of(doctor->arena, kind, json));
}

void doctor_choose_flags(struct doctor *doctor)
{
    struct settings *given = &doctor->given->settings;

    doctor->source.cluster.on_object = NULL;
    vec_each (installation, &doctor->installations)
        if (!doctor->subject && (*installation)->options)
            doctor->subject = *installation;
    if (!doctor->subject)
        return;
    if (!*given->priority_config && doctor->subject->priorities)
        given->priority_config = doctor->subject->priorities;
    if (doctor_knows_flags(doctor))
        return;
    struct options *adopted = doctor->subject->options;
    adopted->settings.gpu_labels = given->gpu_labels;
    adopted->settings.priority_config = given->priority_config;
    doctor->daemon = adopted;
}
