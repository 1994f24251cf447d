#include "core/act/state_store.h"

#include "core/act/config_map_writer.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/kube/forbidden.h"
#include "core/kube/informer.h"
#include "core/plan/stored_templates.h"
#include "core/policy/stored_state.h"

enum { TEMPLATES_INTERVAL = 60 }; /* the fewest seconds between two writes of the templates */

struct state_store {
    struct config_map_writer writer, templates, purchases;
    bool keeps_purchases; /* the stored ones have been read, and may be replaced */
    bool has_stored_purchases;
    bool keeps_templates; /* the stored ones have been read, and may be replaced */
    double templates_due; /* steady clock */
    const struct settings *settings;
    struct history *history;
    enum { UNREAD, READ, UNUSABLE } stage;
    bool tried;
    uint64_t saved_revision;
    struct kube_call *call;
    void (*loaded)(void *context);
    void *context;
};

static bool restore(struct state_store *store, struct arena *arena, const char *text, struct error *err)
{
    policy_state_list states = {0};

    if (!stored_state_parse(arena, text, &states, err))
        return false;
    vec_each (state, &states)
        history_set_policy_state(store->history, state->policy, state->json);
    return true;
}

static void restore_templates(struct state_store *store, const cJSON *config_map)
{
    const char *text = json_entry(config_map, "data", STORED_TEMPLATES_KEY);
    struct error err;

    store->keeps_templates = !text || stored_templates_restore(store->history, text, &err);
    if (!store->keeps_templates)
        log_warning("ConfigMap %s/%s: " STORED_TEMPLATES_KEY ": %s; it is left as it is, and no template is stored "
                    "until it is deleted and the daemon restarts",
                    store->writer.namespace, store->writer.name, err.message);
}

static void restore_purchases(struct state_store *store, const cJSON *config_map)
{
    const char *text = json_entry(config_map, "data", STORED_PURCHASES_KEY);
    struct error err;

    store->has_stored_purchases = !text_empty(text);
    store->keeps_purchases = purchases_restore(&store->history->purchases, text, &err);
    if (!store->keeps_purchases)
        log_warning("ConfigMap %s/%s: " STORED_PURCHASES_KEY
                    ": %s; it is left as it is until it is deleted and the daemon restarts",
                    store->writer.namespace, store->writer.name, err.message);
}

static void on_read(void *context, const struct kube_reply *reply)
{
    struct state_store *store = context;
    const struct config_map_writer *writer = &store->writer;
    const char *text = json_entry(reply->body, "data", STORED_STATE_KEY);
    struct error err;

    store->call = NULL;
    if (reply->ok || reply->status == 404) {
        restore_templates(store, reply->body);
        restore_purchases(store, reply->body);
    }
    if (reply->status == 403) {
        /* Most policies keep no state, so this is worth a warning only once one does. */
        if (store->tried)
            warn_config_maps_forbidden(writer->namespace, writer->name);
    } else if (!reply->ok && reply->status != 404) {
        log_detail(store->tried, "cannot read the policies' state yet: %s", reply->message);
    } else if (text && !restore(store, reply->arena, text, &err)) {
        log_warning("ConfigMap %s/%s: " STORED_STATE_KEY
                    ": %s; it is left as it is, and ctx.state will not outlive this process until it is deleted",
                    writer->namespace, writer->name, err.message);
        store->stage = UNUSABLE;
    } else {
        store->stage = READ;
        if (text)
            store->saved_revision = store->history->state_revision;
    }
    if (!store->tried) {
        store->tried = true;
        store->loaded(store->context);
    }
}

static void start_reading(struct state_store *store)
{
    store->call = config_map_fetch(store->writer.kube, store->writer.namespace, store->writer.name, on_read, store);
}

struct state_store *state_store_open(struct kube *kube, const struct settings *settings, struct history *history,
                                     void (*loaded)(void *context), void *context)
{
    struct state_store *store = mem_zeroed(sizeof *store);

    *store = (struct state_store){.writer = {.kube = kube,
                                             .namespace = settings->namespace,
                                             .name = settings->policy_state_configmap,
                                             .key = STORED_STATE_KEY},
                                  .settings = settings,
                                  .history = history,
                                  .loaded = loaded,
                                  .context = context};
    store->templates = store->purchases = store->writer;
    store->purchases.key = STORED_PURCHASES_KEY;
    store->templates.key = STORED_TEMPLATES_KEY;
    if (*settings->policy_state_configmap) {
        start_reading(store);
    } else {
        store->stage = UNUSABLE;
        store->tried = true;
    }
    return store;
}

void state_store_close(struct state_store *store)
{
    if (!store)
        return;
    kube_cancel(store->call);
    config_map_writer_close(&store->writer);
    config_map_writer_close(&store->templates);
    config_map_writer_close(&store->purchases);
    free(store);
}

bool state_store_ready(const struct state_store *store)
{
    return store->tried;
}

static void save(struct state_store *store)
{
    SCOPED(arena) scratch = {0};
    struct buffer text = {0};
    policy_state_list states = history_policy_states(&scratch, store->history);

    buffer_printf(&text, "{\"version\":%d,\"policies\":{", STORED_STATE_VERSION);
    vec_each (state, &states) {
        buffer_add_text(&text, state == states.items ? "" : ",");
        json_print_string(&text, state->policy);
        buffer_printf(&text, ":%s", state->json);
    }
    buffer_add_text(&text, "}}");
    config_map_write(&store->writer, buffer_finish(&text, &scratch), NULL);
    store->saved_revision = store->history->state_revision;
}

static void save_purchases(struct state_store *store)
{
    SCOPED(arena) scratch = {0};
    const char *text = purchases_write(&scratch, &store->history->purchases);

    if (text ? !text_equal(text, store->purchases.text) : store->has_stored_purchases)
        config_map_write(&store->purchases, text ? text : "", NULL);
    store->has_stored_purchases = text != NULL;
}

void state_store_sync(struct state_store *store)
{
    bool changed = store->saved_revision != store->history->state_revision;

    if (store->stage == UNREAD && !store->call && changed)
        start_reading(store);
    if (store->stage == READ && changed && !store->settings->dry_run)
        save(store);
    if (store->keeps_purchases && !store->settings->dry_run)
        save_purchases(store);
}

void state_store_sync_templates(struct state_store *store, const struct cluster *cluster)
{
    SCOPED(arena) scratch = {0};

    if (!store->keeps_templates || store->settings->dry_run || clock_steady() < store->templates_due)
        return;
    const char *text = stored_templates_write(&scratch, store->history, cluster);
    if (text && !text_equal(text, store->templates.text))
        config_map_write(&store->templates, text, NULL);
    if (text)
        store->templates_due = clock_steady() + TEMPLATES_INTERVAL;
}

bool state_store_idle(const struct state_store *store)
{
    return config_map_writer_idle(&store->writer) && config_map_writer_idle(&store->templates) &&
           config_map_writer_idle(&store->purchases);
}
