#include "core/kube/informer.h"

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/cluster/object_fields.h"
#include "core/cluster/pod_replicas.h"
#include "core/kube/forbidden.h"

struct feed {
    struct informer *informer;
    enum kind kind;
    struct watch *watch;
    enum watch_state state;
    bool essential, ever_loaded;
    char *cause;                    /* of a state that is not current */
    struct kube_call *discovery;    /* asks whether a forbidden kind exists; NULL when not in flight */
    const struct shape *last_shape; /* see pod_put_listed */

    /* For one object followed by name. Its kind may have other feeds, so it cannot use the kind's listing. */
    const char *namespace, *name;
    bool listed;
};

struct informer {
    struct arena arena;
    struct kube *kube;
    struct cluster *cluster;
    VEC(struct feed *) feeds;
    informer_changed *changed;
    void *context;
};

const char *informer_path(struct arena *arena, enum kind kind, const char *namespace, const char *name)
{
    const struct kind_info *info = &kinds[kind];

    return arena_printf(arena, "%s%s/%s%s",
                        *info->group ? kube_path(arena, "/apis/%s/%s", info->group, info->version) : "/api/v1",
                        namespace ? kube_path(arena, "/namespaces/%s", namespace) : "", info->resource,
                        name ? kube_path(arena, "/%s", name) : "");
}

static void tell(const struct feed *feed, const void *object)
{
    if (feed->informer->changed)
        feed->informer->changed(feed->informer->context, feed->kind, object);
}

static void on_list_begun(void *context)
{
    struct feed *feed = context;

    feed->listed = false;
    if (!feed->name)
        cluster_begin_listing(feed->informer->cluster, feed->kind);
}

static void on_list_done(void *context)
{
    struct feed *feed = context;
    struct cluster *cluster = feed->informer->cluster;

    if (!feed->name) {
        cluster_end_listing(cluster, feed->kind);
    } else if (!feed->listed) {
        const struct object *gone = cluster_find(cluster, feed->kind, feed->namespace, feed->name);
        if (gone)
            cluster_remove(cluster, feed->kind, gone->key);
    }
    feed->ever_loaded = true;
    tell(feed, NULL);
}

/* `revision` is the cluster's from before the object was put. */
static void note_put(struct feed *feed, const struct object *object, uint64_t revision)
{
    feed->listed = true;
    if (feed->informer->cluster->revision == revision)
        return;
    if (object->problem)
        log_detail(1, "%s %s is not understood: %s", kinds[feed->kind].name, object->key, object->problem);
    tell(feed, object);
}

static void on_put(void *context, const cJSON *json)
{
    struct feed *feed = context;
    struct cluster *cluster = feed->informer->cluster;
    uint64_t revision = cluster->revision;

    note_put(feed, cluster_put(cluster, feed->kind, json, NULL), revision);
}

static void on_protobuf_put(void *context, const cJSON *json, bool is_replica)
{
    struct feed *feed = context;
    struct cluster *cluster = feed->informer->cluster;
    uint64_t revision = cluster->revision;

    if (feed->kind == KIND_POD)
        note_put(feed, &pod_put_listed(cluster, json, is_replica, &feed->last_shape)->object, revision);
    else
        note_put(feed, cluster_put_outline(cluster, feed->kind, json, NULL), revision);
}

static void on_removed(void *context, const cJSON *json)
{
    struct feed *feed = context;
    SCOPED(arena) scratch = {0};

    cluster_remove(feed->informer->cluster, feed->kind, cluster_key_of(&scratch, feed->kind, json));
    tell(feed, NULL);
}

static void report_forbidden(const struct feed *feed)
{
    if (feed->name)
        warn_config_maps_forbidden(feed->namespace, feed->name);
    else if (feed->kind == KIND_CAPACITY_QUOTA) /* even without the kind, as this role would not see it come */
        warn_forbidden(kinds[feed->kind].group, kinds[feed->kind].resource, "list, watch", "no node is added");
    else if (feed->kind == KIND_NAMESPACE)
        warn_forbidden("", "namespaces", "list, watch",
                       "no pause is seen, and decisions that depend on their labels hold back");
    else
        warn_forbidden(kinds[feed->kind].group, kinds[feed->kind].resource, "list, watch",
                       feed->essential ? "nothing can be decided without it"
                                       : "decisions that depend on those objects hold back or go without them");
}

/* The other kinds come from CustomResourceDefinitions, which a cluster may lack or lose. */
static bool is_built_in(enum kind kind)
{
    return !text_is_any(kinds[kind].group, "autoscaler.lua", "autoscaling.k8s.io", "autoscaling.x-k8s.io");
}

/* Deleting a definition deletes its objects first. So a 404 while quotas are still known must not lift them. */
static bool holds_limits(const struct feed *feed)
{
    return feed->kind == KIND_CAPACITY_QUOTA && feed->informer->cluster->objects[feed->kind].count;
}

static void on_discovered(void *context, const struct kube_reply *reply)
{
    struct feed *feed = context;
    bool may_exist = !reply->ok && reply->status != 404;

    feed->discovery = NULL;
    json_each (resource, reply->ok ? json_member(reply->body, "resources") : NULL)
        may_exist |= text_equal(json_text(resource, "name"), kinds[feed->kind].resource);
    if (may_exist)
        report_forbidden(feed);
}

/* The API server checks the role first, so it answers 403 for a kind that the cluster does not even have. Discovery,
 * which every account may read, tells the two cases apart. */
static void report_forbidden_if_served(struct feed *feed)
{
    SCOPED(arena) scratch = {0};
    struct kube_request request = {
        .path = kube_path(&scratch, "/apis/%s/%s", kinds[feed->kind].group, kinds[feed->kind].version),
        .lane = KUBE_LANE_URGENT};

    if (!feed->discovery)
        feed->discovery = kube_send(feed->informer->kube, &request, on_discovered, feed);
}

static void on_state_changed(void *context, enum watch_state state, const char *cause)
{
    struct feed *feed = context;
    struct cluster *cluster = feed->informer->cluster;
    /* A 404 on a built-in kind, as from a gateway, does not mean that there are no such objects. Once the kind has
     * loaded, its objects are kept and the view is stale. Before that, the kind is unreadable, as after a 403. */
    bool unexpected_404 = state == WATCH_NOT_SERVED && (is_built_in(feed->kind) || holds_limits(feed));

    if (unexpected_404 && (feed->ever_loaded || feed->name))
        state = WATCH_BROKEN;
    bool unreadable = state == WATCH_FORBIDDEN || ((state == WATCH_BROKEN || unexpected_404) && !feed->ever_loaded);

    feed->state = state;
    free(feed->cause);
    feed->cause = mem_strdup(cause);
    /* Most clusters use no devices or gangs. Where a pod does, the plan names the kind that cannot be read. */
    if (state == WATCH_FORBIDDEN && (kind_is_about_devices(feed->kind) || kind_is_about_gangs(feed->kind)))
        log_detail(1, "%s cannot be read: %s", kinds[feed->kind].resource, cause);
    else if (state == WATCH_FORBIDDEN && !is_built_in(feed->kind) && feed->kind != KIND_CAPACITY_QUOTA)
        report_forbidden_if_served(feed);
    else if (state == WATCH_FORBIDDEN)
        report_forbidden(feed);
    else if (state == WATCH_BROKEN)
        log_detail(1, "the view of %s is not current: %s", kinds[feed->kind].resource, cause);
    if (state == WATCH_NOT_SERVED && !feed->name) {
        cluster_begin_listing(cluster, feed->kind);
        cluster_end_listing(cluster, feed->kind);
    }
    if (!feed->name)
        cluster_set_unavailable(cluster, feed->kind, unreadable ? cause : NULL);
    tell(feed, NULL);
}

static void add_feed(struct informer *informer, struct feed model, const char *field_selector)
{
    const struct watch_handlers handlers = {
        on_list_begun, on_list_done,     on_put,
        on_removed,    on_state_changed, informer->cluster->on_object_reads_all ? NULL : kind_unread_keys(model.kind)};
    /* `on_object` is shown more than the model's fields, which takes JSON. */
    const struct watch_protobuf protobuf = {kinds[model.kind].name,
                                            informer->cluster->on_object ? NULL : object_fields(model.kind),
                                            on_protobuf_put, model.kind == KIND_POD ? pod_list_own_values : NULL};
    struct feed *feed = arena_copy(&informer->arena, &model, sizeof model);

    feed->informer = informer;
    feed->watch =
        watch_start_protobuf(informer->kube, informer_path(&informer->arena, feed->kind, feed->namespace, NULL),
                             field_selector, &handlers, &protobuf, feed);
    vec_add(&informer->arena, &informer->feeds, feed);
}

struct informer *informer_open(struct kube *kube, struct cluster *cluster, informer_changed *changed, void *context)
{
    struct informer *informer = mem_zeroed(sizeof *informer);

    *informer = (struct informer){.kube = kube, .cluster = cluster, .changed = changed, .context = context};
    return informer;
}

void informer_close(struct informer *informer)
{
    if (!informer)
        return;
    vec_each (feed, &informer->feeds) {
        watch_stop((*feed)->watch);
        kube_cancel((*feed)->discovery);
        shape_release((*feed)->last_shape);
        free((*feed)->cause);
    }
    arena_free(&informer->arena);
    free(informer);
}

void informer_follow(struct informer *informer, enum kind kind, bool essential)
{
    add_feed(informer, (struct feed){.kind = kind, .essential = essential},
             kind == KIND_POD ? "status.phase!=Succeeded,status.phase!=Failed" : NULL);
}

void informer_follow_some(struct informer *informer, enum kind kind, const char *field_selector)
{
    add_feed(informer, (struct feed){.kind = kind}, field_selector);
}

static const struct feed *find_named(const struct informer *informer, const char *name)
{
    vec_each (feed, &informer->feeds)
        if (text_equal((*feed)->name, name))
            return *feed;
    return NULL;
}

void informer_follow_config_map(struct informer *informer, const char *namespace, const char *name)
{
    struct arena *arena = &informer->arena;

    if (*name && !find_named(informer, name))
        add_feed(informer,
                 (struct feed){.kind = KIND_CONFIG_MAP,
                               .namespace = arena_strdup(arena, namespace),
                               .name = arena_strdup(arena, name)},
                 arena_printf(arena, "metadata.name=%s", name));
}

bool informer_settled(const struct informer *informer)
{
    vec_each (feed, &informer->feeds)
        if ((*feed)->state == WATCH_LOADING)
            return false;
    return true;
}

bool informer_ever_loaded(const struct informer *informer)
{
    return vec_any(feed, &informer->feeds, (*feed)->ever_loaded);
}

const char *informer_unsynced(const struct informer *informer)
{
    vec_each (feed, &informer->feeds)
        if ((*feed)->essential && (*feed)->state != WATCH_CURRENT)
            return (*feed)->cause ? (*feed)->cause : "the first lists are still loading";
    return NULL;
}

const char *informer_stale(const struct informer *informer)
{
    vec_each (feed, &informer->feeds)
        if (!(*feed)->name && ((*feed)->state == WATCH_BROKEN || (*feed)->state == WATCH_LOADING))
            return (*feed)->cause ? (*feed)->cause : "a list is still loading";
    return informer_unsynced(informer);
}

static const struct feed *find_kind(const struct informer *informer, enum kind kind)
{
    vec_each (feed, &informer->feeds)
        if ((*feed)->kind == kind && !(*feed)->name)
            return *feed;
    return NULL;
}

bool informer_follows(const struct informer *informer, enum kind kind)
{
    return find_kind(informer, kind) != NULL;
}

enum watch_state informer_kind_state(const struct informer *informer, enum kind kind)
{
    const struct feed *feed = find_kind(informer, kind);
    return feed ? feed->state : WATCH_NOT_SERVED;
}

enum watch_state informer_config_map_state(const struct informer *informer, const char *name)
{
    const struct feed *feed = find_named(informer, name);
    return feed ? feed->state : WATCH_NOT_SERVED;
}
