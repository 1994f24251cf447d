#include "core/act/policy_store.h"

#include <string.h>

#include "core/act/config_map_writer.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/kube/forbidden.h"
#include "core/kube/informer.h"

/* A ConfigMap holds 1 MiB, and the rest of it is left to ctx.state or the status. */
enum { FORMAT_VERSION = 1, MAX_BYTES = 512 << 10 };
static const double RETRY_SECONDS = 1;

struct policy_store {
    struct arena arena;
    const struct settings *settings;
    struct config_map_writer writer; /* its name is "" if RBAC allows no ConfigMap to be written */
    struct kube_call *call;
    struct timer retry;
    bool is_read, has_failed;
    char *text; /* what is stored or being written; NULL for nothing */
    void (*read)(void *context);
    void *context;
};

/* Cluster Autoscaler's own Role may update no ConfigMap but the status, so the policies are stored there when the state
 * ConfigMap is forbidden. */
static bool try_status_config_map(struct policy_store *store)
{
    const struct settings *settings = store->settings;
    bool usable = settings->write_status_configmap && !text_equal(settings->cloud_provider, "none") &&
                  !text_equal(store->writer.name, settings->status_config_map_name);

    store->writer.name = usable ? settings->status_config_map_name : "";
    return usable;
}

static void on_reply(void *context, const struct kube_reply *reply)
{
    struct policy_store *store = context;

    store->call = NULL;
    if (reply->status == 403 && try_status_config_map(store)) {
        timer_start(&store->retry, 0);
    } else if (reply->ok || reply->status == 403 || reply->status == 404) {
        store->text = mem_strdup(json_entry(reply->body, "data", store->writer.key));
        store->is_read = true;
        store->read(store->context);
    } else {
        if (!store->has_failed)
            log_warning("nothing is decided until the stored policies can be read: %s", reply->message);
        store->has_failed = true;
        timer_start(&store->retry, RETRY_SECONDS);
    }
}

static void start_reading(void *context)
{
    struct policy_store *store = context;
    const struct config_map_writer *writer = &store->writer;

    if (!*writer->name) {
        store->is_read = true;
        store->read(store->context);
        return;
    }
    store->call = config_map_fetch(writer->kube, writer->namespace, writer->name, on_reply, store);
}

struct policy_store *policy_store_open(struct kube *kube, const struct settings *settings, const char *lease,
                                       void (*read)(void *context), void *context)
{
    struct policy_store *store = mem_zeroed(sizeof *store);

    *store = (struct policy_store){.settings = settings, .read = read, .context = context};
    store->writer = (struct config_map_writer){.kube = kube,
                                               .namespace = settings->namespace,
                                               .name = settings->policy_state_configmap,
                                               .key = arena_printf(&store->arena, "policies.%s.json", lease)};
    if (!*store->writer.name)
        try_status_config_map(store);
    timer_prepare(&store->retry, kube_loop(kube), start_reading, store);
    timer_start(&store->retry, 0);
    return store;
}

void policy_store_close(struct policy_store *store)
{
    if (!store)
        return;
    kube_cancel(store->call);
    timer_stop(&store->retry);
    config_map_writer_close(&store->writer);
    arena_free(&store->arena);
    free(store->text);
    free(store);
}

bool policy_store_is_read(const struct policy_store *store)
{
    return store->is_read;
}

bool policy_store_is_unreadable(const struct policy_store *store)
{
    return store->has_failed && !store->is_read;
}

static bool decode(const struct policy_store *store, struct arena *arena, struct stored_policies *stored,
                   struct error *err)
{
    const struct settings *settings = store->settings;
    const cJSON *json = json_parse_version(arena, store->text, FORMAT_VERSION, err);

    if (!json)
        return false;
    stored->had_config_map = text_equal(json_text(json, "configMap"), settings->policy_configmap);
    stored->same_paths = cJSON_Compare(json_at(json, "paths"), json_from_texts(arena, &settings->policies), true);
    return !json_at(json, "set") || (stored->set = policy_set_from_json(json_at(json, "set"), err));
}

struct stored_policies policy_store_load(const struct policy_store *store)
{
    struct stored_policies stored = {0};
    SCOPED(arena) scratch = {0};
    struct error err;

    if (store->text && !decode(store, &scratch, &stored, &err))
        log_warning("ConfigMap %s/%s: %s: %s; the next set that is accepted takes its place", store->writer.namespace,
                    store->writer.name, store->writer.key, err.message);
    return stored;
}

/* A set that is too large is stored without its files, which still keeps an older set from being restored. */
static const char *encode(const struct settings *settings, struct arena *arena, const struct policy_set *set,
                          bool has_config_map)
{
    cJSON *json = json_object(arena);

    json_put_number(arena, json, "version", FORMAT_VERSION);
    json_put_text(arena, json, "configMap", has_config_map ? settings->policy_configmap : NULL);
    json_put(arena, json, "paths", json_from_texts(arena, &settings->policies));
    json_put(arena, json, "set", policy_set_to_json(arena, set));

    const char *text = json_to_text(arena, json);
    if (strlen(text) <= MAX_BYTES)
        return text;
    log_warning("the policies of version %s are over %d KiB, too large to store: after a restart, no node is added or "
                "removed unless their sources load",
                set->version, MAX_BYTES >> 10);
    json_detach(json, json_at(json, "set"));
    return json_to_text(arena, json);
}

void policy_store_save(struct policy_store *store, const struct policy_set *set, bool has_config_map)
{
    const struct settings *settings = store->settings;
    SCOPED(arena) scratch = {0};

    if (!*store->writer.name) {
        if (*settings->policy_state_configmap && (has_config_map || settings->policies.count))
            warn_config_maps_forbidden(settings->namespace, settings->policy_state_configmap);
        return;
    }
    const char *text = encode(settings, &scratch, set, has_config_map);
    if (!text_equal(text, store->text)) {
        mem_replace_text(&store->text, text);
        config_map_write(&store->writer, text, NULL);
    }
}

void policy_store_abandon_write(struct policy_store *store)
{
    struct config_map_writer *writer = &store->writer;
    struct config_map_writer fresh = {writer->kube, writer->namespace, writer->name, .key = writer->key};

    config_map_writer_close(writer);
    *writer = fresh;
}

bool policy_store_idle(const struct policy_store *store)
{
    return config_map_writer_idle(&store->writer);
}
