#include "core/source/prices.h"

#include <string.h>

#include "core/base/input.h"
#include "core/base/text.h"
#include "core/cluster/config_map.h"
#include "core/cluster/names.h"
#include "core/cluster/pricing.h"

#define CONFIG_MAP_KEY "prices.yaml"

/* Tables are consulted by name, and these names sort first, so a flag's table wins over one among the input files. */
#define FILE_TABLE "--1-file"
#define CONFIG_MAP_TABLE "--2-configmap"

static bool put_table(struct arena *arena, struct cluster *cluster, const char *name, const char *text,
                      struct error *err)
{
    const char *version = digest_format(arena, digest_of(text, strlen(text)), 32);
    const struct object *present = cluster_get(cluster, KIND_PRICE_TABLE, name);

    if (present && text_equal(present->uid, version))
        return true;
    cJSON *json = input_parse(arena, text, err);
    if (!json)
        return false;
    if (!text_equal(json_text(json, "apiVersion"), OUR_API_VERSION) ||
        !text_equal(json_text(json, "kind"), "PriceTable"))
        return error_set(err, "expected apiVersion: " OUR_API_VERSION " and kind: PriceTable");
    json_put_text(arena, json, "metadata.name", name);
    json_put_text(arena, json, "metadata.uid", version);

    struct reader trial = {.arena = arena, .root = json};
    price_table_decode(&trial, json, &(struct price_table){0});
    if (trial.failed)
        return trial.line ? error_set(err, "line %d: %s", trial.line, trial.error.message)
                          : error_set(err, "%s", trial.error.message);
    cluster_put(cluster, KIND_PRICE_TABLE, json, NULL);
    return true;
}

bool prices_load_file(struct cluster *cluster, const struct settings *settings, struct error *err)
{
    const char *path = settings->price_table;
    SCOPED(arena) arena = {0};

    if (!*path)
        return true;
    const char *text = input_load_text(&arena, path, DOCUMENT_MAX_BYTES, err);
    return text && (put_table(&arena, cluster, FILE_TABLE, text, err) || error_prefix(err, "%s", path));
}

bool prices_load_config_map(struct cluster *cluster, const struct settings *settings, struct error *err)
{
    const struct config_map *config_map =
        cluster_find(cluster, KIND_CONFIG_MAP, settings->namespace, settings->price_configmap);
    const char *text = config_map ? labels_get(config_map->data, CONFIG_MAP_KEY) : NULL;
    SCOPED(arena) arena = {0};

    if (!*settings->price_configmap)
        return true;
    if (!text)
        error_set(err, config_map ? "it has no key " CONFIG_MAP_KEY : "it does not exist, or cannot be read");
    bool ok = text && put_table(&arena, cluster, CONFIG_MAP_TABLE, text, err);
    return ok || error_prefix(err, "ConfigMap %s/%s", settings->namespace, settings->price_configmap);
}

bool prices_load(struct cluster *cluster, const struct settings *settings, struct error *err)
{
    bool ok = prices_load_file(cluster, settings, err);
    return prices_load_config_map(cluster, settings, err) && ok;
}
