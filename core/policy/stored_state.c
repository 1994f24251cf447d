#include "core/policy/stored_state.h"

#include <string.h>

#include "core/cluster/config_map.h"

bool stored_state_parse(struct arena *arena, const char *text, policy_state_list *states, struct error *err)
{
    const cJSON *json = json_parse(arena, text, strlen(text), err);

    if (!json)
        return false;
    if (json_number(json, "version", 0) != STORED_STATE_VERSION || !cJSON_IsObject(json_at(json, "policies")))
        return error_set(err, "it is not in format version %d", STORED_STATE_VERSION);
    json_each (state, json_at(json, "policies"))
        vec_add(arena, states, (struct policy_state){state->string, json_to_text(arena, state)});
    return true;
}

bool stored_state_find(struct arena *arena, const struct cluster *cluster, const struct settings *settings,
                       policy_state_list *states, struct error *err)
{
    const char *name = settings->policy_state_configmap;
    const struct config_map *config_map = cluster_find(cluster, KIND_CONFIG_MAP, settings->namespace, name);
    const char *text = config_map ? labels_get(config_map->data, STORED_STATE_KEY) : NULL;

    return !text || stored_state_parse(arena, text, states, err) ||
           error_prefix(err, "ConfigMap %s/%s: " STORED_STATE_KEY, settings->namespace, name);
}

cJSON *stored_state_manifest(struct arena *arena, const struct settings *settings, const policy_state_list *states)
{
    cJSON *stored = json_object(arena), *config_map = json_object(arena);

    json_put_number(arena, stored, "version", STORED_STATE_VERSION);
    vec_each (state, states)
        json_set(arena, json_ensure_object(arena, stored, "policies"), state->policy,
                 json_try_parse(arena, state->json));
    json_put_text(arena, config_map, "apiVersion", "v1");
    json_put_text(arena, config_map, "kind", "ConfigMap");
    json_put_text(arena, config_map, "metadata.namespace", settings->namespace);
    json_put_text(arena, config_map, "metadata.name", settings->policy_state_configmap);
    json_put_entry(arena, config_map, "data", STORED_STATE_KEY, json_to_text(arena, stored));
    return config_map;
}
