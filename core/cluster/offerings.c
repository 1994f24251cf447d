#include "core/cluster/offerings.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/base/intern.h"
#include "core/base/text.h"
#include "core/cluster/instance_catalog.h"
#include "core/cluster/names.h"

enum {
    MOST_OFFERINGS = 50000,  /* of all fleets together */
    LARGEST_OFFERING = 5000, /* nodes, if the fleet sets no limit: the largest cluster that Kubernetes supports */
};

/* What has been derived from one state of the Fleets and the InstanceCatalogs. */
struct offering_index {
    struct arena *arena;
    uint64_t source_revision, group_revision; /* of what it was built from; of the groups when they were last checked */
    object_list catalogs;
    struct map by_name;          /* the open offerings, and the closed ones that have had machines */
    VEC(struct offering *) open; /* those that may grow */
    struct map problem_by_fleet;
};

/* A type, with the catalog that lists it. */
struct listed_type {
    const struct instance_catalog *catalog;
    const struct instance_type *type;
};

static const char *capacity_type_name(bool spot)
{
    return spot ? "spot" : "on-demand";
}

const char *offering_name(struct arena *arena, const char *fleet, const char *instance_type, const char *zone,
                          bool spot)
{
    return arena_printf(arena, "%s/%s/%s/%s", fleet, instance_type, zone, capacity_type_name(spot));
}

/* The labels that make up an offering's name, in order. */
static const char *const name_labels[] = {LABEL_FLEET, LABEL_INSTANCE_TYPE, LABEL_ZONE, LABEL_CAPACITY_TYPE};

const char *offering_name_of_node(struct arena *arena, const struct node *node)
{
    const char *parts[COUNT_OF(name_labels)];

    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (text_empty(parts[i] = labels_get(node->labels, name_labels[i])) || strchr(parts[i], '/'))
            return NULL;
    if (!text_is_any(parts[3], "spot", "on-demand"))
        return NULL;
    return offering_name(arena, parts[0], parts[1], parts[2], text_equal(parts[3], "spot"));
}

const struct offering *offering_find(const struct cluster *cluster, const char *group)
{
    const struct node_group *found = cluster_get(cluster, KIND_NODE_GROUP, group);

    return found ? found->offering : NULL;
}

cJSON *offering_group_manifest(struct arena *arena, const char *name)
{
    cJSON *json = json_object(arena);

    json_put_text(arena, json, "metadata.name", name);
    json_put_text(arena, json, "spec.fleet", arena_strndup(arena, name, strcspn(name, "/")));
    return json;
}

static cJSON *resources_to_json(struct arena *arena, const struct resources *resources)
{
    cJSON *json = json_object(arena);

    json_put_text(arena, json, "cpu", quantity_format_thousandths(arena, resources->cpu));
    json_put_text(arena, json, "memory", arena_printf(arena, "%" PRId64, resources->memory));
    json_put_text(arena, json, "pods", arena_printf(arena, "%" PRId64, resources->pods));
    vec_each (amount, &resources->others)
        json_set(arena, json, amount->name, json_from_text(arena, arena_printf(arena, "%" PRId64, amount->value)));
    return json;
}

cJSON *offering_node_manifest(struct arena *arena, const struct offering *offering)
{
    const struct node *template = offering->unused_group.template;
    cJSON *node = json_object(arena);
    cJSON *labels = json_put(arena, node, "metadata.labels", labels_to_json(arena, template->labels));

    json_detach(labels, json_member(labels, LABEL_TEMPLATE_NODE));
    json_detach(labels, json_member(labels, LABEL_HOSTNAME));
    vec_each (taint, &template->taints)
        json_append(json_ensure_array(arena, node, "spec.taints"), taint_to_json(arena, taint));
    json_put(arena, node, "status.capacity", resources_to_json(arena, &template->capacity));
    json_put(arena, node, "status.allocatable", resources_to_json(arena, &template->allocatable));
    return node;
}

/* Building offerings */

/* `fleet` may be NULL. Labels from the Fleet override those from the catalog. */
static const struct labels *label_node(struct arena *arena, const char *fleet_name, const struct fleet *fleet,
                                       struct listed_type listed, const struct sale *sale)
{
    const struct instance_type *type = listed.type;
    const struct labels *stated[] = {listed.catalog->labels, type->labels, fleet ? fleet->labels : NULL};
    SCOPED(arena) scratch = {0};
    cJSON *mapping = json_object(&scratch);
    const struct label own[] = {
        {"kubernetes.io/os", "linux"},
        {LABEL_FLEET, fleet_name},
        {LABEL_INSTANCE_TYPE, type->name},
        {LABEL_INSTANCE_FAMILY, type->family},
        {LABEL_INSTANCE_CPU, arena_printf(&scratch, "%" PRId64, type->capacity.cpu / 1000)},
        {LABEL_INSTANCE_MEMORY, arena_printf(&scratch, "%" PRId64, type->capacity.memory >> 20)},
        {LABEL_ARCH, type->arch},
        {LABEL_ZONE, sale->zone},
        {LABEL_CAPACITY_TYPE, capacity_type_name(sale->spot)},
        /* Every decision would otherwise add these two to thousands of templates. */
        {LABEL_TEMPLATE_NODE, "true"},
        {LABEL_HOSTNAME, arena_printf(&scratch, TEMPLATE_NODE_PREFIX "%s",
                                      offering_name(&scratch, fleet_name, type->name, sale->zone, sale->spot))},
    };

    for (size_t i = 0; i < COUNT_OF(own); i++)
        json_set(&scratch, mapping, own[i].key, json_from_text(&scratch, own[i].value));
    for (size_t i = 0; i < COUNT_OF(stated); i++)
        for (int j = 0; stated[i] && j < stated[i]->count; j++)
            json_set(&scratch, mapping, stated[i]->items[j].key, json_from_text(&scratch, stated[i]->items[j].value));
    const struct labels *labels = labels_read_held(&(struct reader){.arena = arena}, mapping, "");
    return labels;
}

/* Adds an offering that has no template yet. */
static struct offering *add_offering(struct offering_index *index, const char *fleet_name, const struct fleet *fleet,
                                     const char *instance_type, const struct sale *sale)
{
    struct arena *arena = index->arena;
    struct offering *offering = arena_new(arena, struct offering);
    const char *name = intern_in(arena, offering_name(arena, fleet_name, instance_type, sale->zone, sale->spot));
    const struct amount *limit = fleet ? amounts_find(&fleet->limits, "nodes") : NULL;

    *offering =
        (struct offering){.fleet = fleet, .instance_type = instance_type, .zone = sale->zone, .spot = sale->spot};
    /* The index holds one reference, so the cluster never frees the group. */
    offering->unused_group = (struct node_group){.object = {.key = name, .name = name, .uid = "", .references = 1},
                                                 .max_size = limit ? (int32_t)limit->value : LARGEST_OFFERING,
                                                 .price = sale->price,
                                                 .spot = sale->spot,
                                                 .options = {-1, -1, -1, -1, -1, -1, -1},
                                                 .members.matches_nothing = true,
                                                 .fleet = intern_in(arena, fleet_name),
                                                 .offering = offering};
    map_put(&index->by_name, name, offering);
    return offering;
}

static void give_template(struct arena *arena, struct offering *offering, const struct instance_type *type,
                          const struct labels *labels)
{
    struct node_group *group = &offering->unused_group;
    struct node *template = arena_new(arena, struct node);
    const char *fleet_digest = offering->fleet ? offering->fleet->digest : "";
    SCOPED(buffer) facts = {0};

    *template = (struct node){.object = {.key = group->object.key, .name = group->object.name, .uid = ""},
                              .labels = labels,
                              .capacity = type->capacity,
                              .allocatable = type->allocatable,
                              .provider_id = "",
                              .features_unknown = true,
                              .ready = true};
    for (int i = 0; offering->fleet && i < offering->fleet->taints.count; i++)
        vec_add(arena, &template->taints, offering->fleet->taints.items[i]);
    group->template = template;
    buffer_add(&facts, &labels->digest, sizeof labels->digest);
    buffer_add_text(&facts, fleet_digest);
    group->template_digest = digest_of(facts.bytes, facts.length);
}

static bool sells_to(const struct instance_catalog *catalog, const char *fleet)
{
    return !catalog->fleet || text_equal(catalog->fleet, fleet);
}

/* Returns why the fleet has no offerings, or NULL. If two catalogs sell the same offering, the first counts. */
static const char *open_offerings(struct offering_index *index, const struct fleet *fleet)
{
    int before = index->open.count, sales = 0;
    const char *cloud_problem = NULL;
    struct arena scratch = {0};

    vec_each_value (const struct instance_catalog, catalog, &index->catalogs) {
        if (!sells_to(catalog, fleet->object.name))
            continue;
        if (catalog->cloud_problem) {
            cloud_problem = catalog->cloud_problem;
            continue;
        }
        vec_each (type, &catalog->types)
            vec_each (sale, &type->sales) {
                const char *name = offering_name(&scratch, fleet->object.name, type->name, sale->zone, sale->spot);
                const struct labels *labels =
                    label_node(&scratch, fleet->object.name, fleet, (struct listed_type){catalog, type}, sale);

                sales++;
                if (index->open.count <= MOST_OFFERINGS && selector_matches(&fleet->requirements, labels) &&
                    !map_get(&index->by_name, name)) {
                    struct offering *offering = add_offering(index, fleet->object.name, fleet, type->name, sale);

                    give_template(index->arena, offering, type, labels_hold(index->arena, labels));
                    vec_add(index->arena, &index->open, offering);
                }
                arena_reset(&scratch);
            }
    }
    arena_free(&scratch);
    if (index->open.count > MOST_OFFERINGS) {
        while (index->open.count > before)
            map_remove(&index->by_name, index->open.items[--index->open.count]->unused_group.object.name);
        return arena_printf(index->arena, "with it, the fleets would have more than %d offerings", MOST_OFFERINGS);
    }
    if (cloud_problem && index->open.count == before)
        return cloud_problem;
    if (!sales)
        return "no InstanceCatalog says which instance types there are";
    return index->open.count > before ? NULL : "no instance type meets its requirements";
}

static struct listed_type find_type(const struct offering_index *index, const char *fleet, const char *name)
{
    vec_each_value (const struct instance_catalog, catalog, &index->catalogs)
        vec_each (type, &catalog->types)
            if (text_equal(type->name, name) && sells_to(catalog, fleet))
                return (struct listed_type){catalog, type};
    return (struct listed_type){0};
}

/* Makes the offering of a group that has machines, but that no Fleet allows today. */
static struct offering *add_closed_offering(const struct cluster *cluster, const struct node_group *group)
{
    struct offering_index *index = cluster->offerings;
    struct arena *arena = index->arena;
    const char **parts = text_split(arena, group->object.name, '/').items; /* the decoder has checked them */
    const struct fleet *stated = cluster_get(cluster, KIND_FLEET, group->fleet);
    const struct fleet *fleet = stated && !stated->object.problem ? stated : NULL;
    struct listed_type listed = find_type(index, group->fleet, parts[1]);
    struct sale sale = {parts[2], text_equal(parts[3], "spot"), NAN};

    for (int i = 0; listed.type && i < listed.type->sales.count; i++)
        if (listed.type->sales.items[i].spot == sale.spot && text_equal(listed.type->sales.items[i].zone, sale.zone))
            sale = listed.type->sales.items[i];
    struct offering *offering = add_offering(index, group->fleet, fleet, parts[1], &sale);
    if (listed.type) {
        const struct labels *labels = label_node(arena, group->fleet, fleet, listed, &sale);

        give_template(arena, offering, listed.type, labels);
        offering->drifted = fleet && !selector_matches(&fleet->requirements, labels);
    }
    if (cluster->unavailable[KIND_FLEET])
        offering->doubt = arena_printf(arena, "Fleets cannot be read: %s", cluster->unavailable[KIND_FLEET]);
    else if (stated && !fleet)
        offering->doubt = arena_printf(arena, "Fleet %s is not valid: %s", group->fleet, stated->object.problem);
    offering->closed = offering->doubt     ? offering->doubt
                       : !fleet            ? arena_printf(arena, "there is no Fleet %s", group->fleet)
                       : offering->drifted ? arena_printf(arena, "outside the requirements of Fleet %s", group->fleet)
                       : listed.type && listed.catalog->cloud_problem ? listed.catalog->cloud_problem
                                                                      : "not in the InstanceCatalog";
    return offering;
}

static void free_index(const void *thing)
{
    struct offering_index *index = (struct offering_index *)thing;

    map_free(&index->by_name);
    map_free(&index->problem_by_fleet);
}

static void build_index(struct cluster *cluster, uint64_t source_revision)
{
    struct arena *arena = &cluster->offering_arena;
    struct offering_index *index = cluster->offerings = arena_new(arena, struct offering_index);
    object_list catalogs = cluster_list(arena, cluster, KIND_INSTANCE_CATALOG);
    object_list fleets = cluster_list(arena, cluster, KIND_FLEET);

    *index = (struct offering_index){.arena = arena, .source_revision = source_revision};
    arena_defer(arena, free_index, index);
    vec_each (catalog, &catalogs)
        if (!((const struct object *)*catalog)->problem) {
            arena_defer(arena, object_release, object_retain(*catalog));
            vec_add(arena, &index->catalogs, *catalog);
        }
    vec_each_value (const struct fleet, fleet, &fleets) {
        const char *problem = fleet->object.problem ? fleet->object.problem : cluster->unavailable[KIND_FLEET];

        arena_defer(arena, object_release, object_retain(fleet));
        problem = problem ? arena_strdup(arena, problem) : open_offerings(index, fleet);
        map_put(&index->problem_by_fleet, fleet->object.name, (void *)problem);
    }
}

/* Keeping the groups in step */

/* Takes out of the cluster's groups all that points into the index, and frees it. */
static void drop_index(struct cluster *cluster)
{
    string_list unused = {0};

    map_each_value (struct node_group, group, &cluster->objects[KIND_NODE_GROUP]) {
        if (!group->offering)
            continue;
        if (group == &group->offering->unused_group)
            vec_push(&unused, group->object.key);
        if (group->cloud_problem == group->offering->doubt)
            group->cloud_problem = NULL;
        group->offering = NULL;
    }
    vec_each (name, &unused)
        cluster_remove(cluster, KIND_NODE_GROUP, *name);
    vec_free(&unused);
    arena_free(&cluster->offering_arena);
}

static void complete_group(const struct cluster *cluster, struct node_group *group)
{
    const struct offering *offering = map_get(&cluster->offerings->by_name, group->object.name);

    group->offering = offering = offering ? offering : add_closed_offering(cluster, group);
    group->max_size = offering->unused_group.max_size;
    group->price = offering->unused_group.price;
    group->spot = offering->spot;
    group->template = offering->unused_group.template;
    group->template_digest = offering->unused_group.template_digest;
    if (!group->cloud_problem)
        group->cloud_problem = offering->doubt;
}

static bool needs_index(const struct cluster *cluster)
{
    map_each_value (const struct node_group, group, &cluster->objects[KIND_NODE_GROUP])
        if (group->fleet)
            return true;
    return cluster->objects[KIND_FLEET].count > 0;
}

void offerings_update(struct cluster *cluster)
{
    uint64_t revision = MAX_OF(cluster->kind_revision[KIND_FLEET], cluster->kind_revision[KIND_INSTANCE_CATALOG]);
    int present = 0;

    if (!cluster->offerings && !needs_index(cluster))
        return;
    if (!cluster->offerings || cluster->offerings->source_revision != revision) {
        drop_index(cluster);
        build_index(cluster, revision);
    } else if (cluster->offerings->group_revision == cluster->kind_revision[KIND_NODE_GROUP]) {
        return;
    }
    struct offering_index *index = cluster->offerings;
    map_each_value (struct node_group, group, &cluster->objects[KIND_NODE_GROUP]) {
        if (group->fleet && !group->offering)
            complete_group(cluster, group);
        present += group->offering && !group->offering->closed;
    }
    for (int i = 0; present < index->open.count && i < index->open.count; i++) {
        struct object *group = &index->open.items[i]->unused_group.object;

        if (!cluster_get(cluster, KIND_NODE_GROUP, group->key))
            cluster_put_object(cluster, KIND_NODE_GROUP, (struct object *)object_retain(group));
    }
    index->group_revision = cluster->kind_revision[KIND_NODE_GROUP];
}

const char *offerings_problem(const struct cluster *cluster, const char *fleet)
{
    return cluster->offerings ? map_get(&cluster->offerings->problem_by_fleet, fleet) : NULL;
}

void offerings_adopt_nodes(struct cluster *cluster)
{
    SCOPED(arena) scratch = {0};
    object_list nodes = cluster_list(&scratch, cluster, KIND_NODE);

    vec_each_value (const struct node, node, &nodes) {
        const char *name = offering_name_of_node(&scratch, node);
        const struct node_group *given = name ? cluster_get(cluster, KIND_NODE_GROUP, name) : NULL;

        if (!name || (given && !(given->offering && given == &given->offering->unused_group)))
            continue;
        cJSON *group = offering_group_manifest(&scratch, name);
        for (size_t i = 0; i < COUNT_OF(name_labels); i++)
            json_set(&scratch, json_ensure_object(&scratch, group, "spec.nodeSelector"), name_labels[i],
                     json_from_text(&scratch, labels_get(node->labels, name_labels[i])));
        cluster_put(cluster, KIND_NODE_GROUP, group, NULL);
    }
}
