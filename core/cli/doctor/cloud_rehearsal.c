#include "core/cli/doctor/cloud_rehearsal.h"

#include <string.h>

#include "core/base/text.h"
#include "core/base/times.h"
#include "core/net/timer.h"
#include "providers/common/rehearsal.h"
#include "providers/registry/permissions.h"
#include "providers/registry/registry.h"

enum { REHEARSAL_TIMEOUT = 90 }; /* seconds */

/* Picks at most one on-demand and one spot offer, among those that this run of doctor needed a price for. Returns how
 * many. */
static int pick_offers(const struct doctor *doctor, struct machine_offer offers[2])
{
    const struct cluster *cluster = &doctor->source.cluster;
    const struct price_table *table = cluster_get(cluster, KIND_PRICE_TABLE, FETCHED_PRICE_TABLE);
    object_list groups = cluster_list(doctor->arena, cluster, KIND_NODE_GROUP);
    struct machine_offer by_market[2] = {0};
    int count = 0;

    if (!table)
        return 0;
    /* The table does not hold the offers whose fetch failed, so the groups' templates stand for them. */
    vec_each_value (const struct node_group, group, &groups) {
        if (!table->fetch_problems.count || !group->template)
            continue;
        struct machine_offer offer =
            machine_offer_of(group->template, group->spot || node_labelled_spot(group->template));
        if (offer.instance_type)
            by_market[offer.spot] = offer;
    }
    vec_each (fetched, &table->fetched)
        by_market[fetched->offer.spot] = fetched->offer;
    for (size_t i = 0; i < COUNT_OF(by_market); i++)
        if (by_market[i].instance_type)
            offers[count++] = by_market[i];
    return count;
}

static void note_quoted(void *quoted, const price_quote_list *)
{
    *(bool *)quoted = true;
}

/* Asks afresh, since prices that the daemon has stored would spare the calls. The check "prices" reports a client that
 * does not open. */
static void rehearse_prices(struct doctor *doctor, struct rehearsal *rehearsal)
{
    const struct connection *connection = &doctor->connection;
    const struct price_service *service = price_service_of(connection->provider_type->name);
    struct machine_offer offers[2];
    int count = service ? pick_offers(doctor, offers) : 0;
    struct price_client *client =
        count ? price_client_open(service, connection->provider_type, &connection->env, IGNORE_ERROR) : NULL;
    double deadline = clock_steady() + REHEARSAL_TIMEOUT;
    bool quoted = false;

    if (!client)
        return;
    price_client_rehearse(client, rehearsal);
    price_client_ask(client, offers, count, note_quoted, &quoted);
    while (!quoted && loop_step(connection->loop, deadline))
        continue;
    price_client_close(client);
    rehearsal->finished &= quoted;
}

static bool is_permission(const struct cloud_permission *known, const char *tried)
{
    size_t length = strlen(known->name);

    return strncmp(tried, known->name, length) == 0 && (!tried[length] || tried[length] == ' ');
}

static enum permission_use use_of(const char *provider, const char *tried)
{
    for (const struct cloud_permission *known = cloud_permissions; known->provider; known++)
        if (text_equal(known->provider, provider) && is_permission(known, tried))
            return known->use;
    return PERMISSION_READ;
}

/* Credentials pass only once the cloud has answered a call that carried them. */
static bool report_credentials(struct doctor *doctor, const struct rehearsal *rehearsal, const char *provider)
{
    vec_each (entry, &rehearsal->permissions)
        if (entry->accepted || entry->failure.kind == FAULT_DENIED) {
            doctor_report(doctor, SEVERITY_OK, NULL, "autoscaler " AUTOSCALER_VERSION " is signed in to %s%s%s",
                          provider, rehearsal->identity ? " as " : "", rehearsal->identity ? rehearsal->identity : "");
            return true;
        }
    doctor_report(doctor, SEVERITY_SKIPPED, "fix the cloud first",
                  "autoscaler " AUTOSCALER_VERSION " got no call through to %s, so no permission was tried%s%s",
                  provider, rehearsal->listing.message ? ": " : "",
                  rehearsal->listing.message ? rehearsal->listing.message : "");
    return false;
}

static void report_tried(struct doctor *doctor, const struct rehearsed_permission *entry, const char *provider)
{
    const char *where = entry->server ? arena_printf(doctor->arena, " at %s", entry->server) : "";
    enum permission_use use = use_of(provider, entry->name);
    /* Alibaba's prices are found by trying disk categories until one is not refused. */
    bool found_price = use == PERMISSION_PRICE && entry->accepted && entry->failure.kind == FAULT_REFUSED;

    if (!entry->failure.message || found_price)
        doctor_report(doctor, SEVERITY_OK, NULL, "%s is allowed (%d call%s%s)", entry->name, entry->accepted,
                      text_plural(entry->accepted), where);
    else if (entry->failure.kind == FAULT_DENIED)
        doctor_report(
            doctor, use == PERMISSION_OPTIONAL || use == PERMISSION_PRICE ? SEVERITY_WARNING : SEVERITY_PROBLEM,
            arena_printf(doctor->arena, "grant %s; docs/providers/%s.md says what it is for", entry->name, provider),
            "%s is denied%s: %s", entry->name, where, entry->failure.message);
    else
        doctor_report(doctor, SEVERITY_WARNING, "fix the cause that is named, or report this output as a bug",
                      "a call that needs %s failed%s: %s", entry->name, where, entry->failure.message);
}

static void report_untried(struct doctor *doctor, const struct rehearsal *rehearsal, const char *provider)
{
    string_list writes = {0}, unused = {0}, prices = {0};

    for (const struct cloud_permission *known = cloud_permissions; known->provider; known++) {

        if (!text_equal(known->provider, provider) ||
            (known->use == PERMISSION_FLEET && !doctor->source.cluster.objects[KIND_FLEET].count) ||
            (known->use == PERMISSION_QUEUE && text_empty(doctor->connection.env.interruption_queue)))
            continue;
        string_list *list = known->use == PERMISSION_READ || known->use == PERMISSION_OPTIONAL ? &unused : &writes;
        if (known->use == PERMISSION_PRICE)
            list = &prices;
        if (!vec_any(entry, &rehearsal->permissions, is_permission(known, entry->name)))
            vec_add(doctor->arena, list, known->name);
    }
    if (prices.count)
        doctor_report(doctor, SEVERITY_SKIPPED, "run doctor again with the flags and policies that read prices",
                      "not tried, as no price called for them: %s", text_join(doctor->arena, &prices, ", "));
    if (unused.count)
        doctor_report(doctor, SEVERITY_SKIPPED, "run doctor again when the groups change",
                      "not tried, as no group that was read called for them: %s",
                      text_join(doctor->arena, &unused, ", "));
    if (writes.count)
        doctor_report(doctor, SEVERITY_SKIPPED, "compare them with the identity's policy",
                      "not tried, as that would change something: %s", text_join(doctor->arena, &writes, ", "));
    if (!rehearsal->finished)
        doctor_report(doctor, SEVERITY_WARNING, "look at the network between here and the cloud",
                      "the rehearsal was stopped after %d seconds", REHEARSAL_TIMEOUT);
    if (rehearsal->groups_tried < rehearsal->groups)
        doctor_report(doctor, SEVERITY_SKIPPED, "fix the groups that have a problem, or name the others with --nodes",
                      "only %d of %d groups were read", rehearsal->groups_tried, rehearsal->groups);
}

void check_cloud_access(struct doctor *doctor)
{
    const struct provider_type *type = doctor->connection.provider ? doctor->connection.provider_type : NULL;
    struct rehearsal rehearsal = {.arena = doctor->arena};
    double deadline = clock_steady() + REHEARSAL_TIMEOUT;
    struct error err;

    if (!type || !type->rehearse)
        return;
    /* A second provider is opened, because the first one's caches would spare some of the calls. */
    struct provider *provider = type->open(&doctor->connection.env, &err);
    if (!provider) {
        doctor_report(doctor, SEVERITY_PROBLEM, "fix the cause that is named", "%s", err.message);
        return;
    }
    type->rehearse(provider, &rehearsal);
    while (!rehearsal.finished && loop_step(doctor->connection.loop, deadline))
        continue;
    type->close(provider);
    if (!report_credentials(doctor, &rehearsal, type->name))
        return;
    rehearse_prices(doctor, &rehearsal);
    vec_each (entry, &rehearsal.permissions)
        report_tried(doctor, entry, type->name);
    report_untried(doctor, &rehearsal, type->name);
}

static void list_sightings(struct doctor *doctor, const sighting_list *sightings, const char *group, string_list *ids)
{
    vec_each (sighting, sightings)
        if (text_equal(sighting->group, group))
            vec_add(doctor->arena, ids, sighting->provider_id);
}

void check_members(struct doctor *doctor)
{
    const struct plan *plan = doctor->decision.plan;
    int matched = 0, drifted = 0, unknown = 0;

    if (!plan || !doctor->connection.provider || doctor->cloud_failed)
        return;
    vec_each (group, &plan->groups) {
        const struct node_group *spec = cluster_get(&doctor->source.cluster, KIND_NODE_GROUP, group->name);
        string_list missing = {0};

        if (!spec)
            continue;
        list_sightings(doctor, &plan->unregistered, group->name, &missing);
        list_sightings(doctor, &plan->failed_instances, group->name, &missing);
        if (spec->cloud_problem)
            doctor_report(doctor, SEVERITY_SKIPPED, "fix the group first", "the machines of %s are not known: %s",
                          group->name, spec->cloud_problem);
        else if (missing.count)
            doctor_report(
                doctor, SEVERITY_WARNING,
                "unless they are starting, check that the group belongs to this cluster; the daemon deletes a "
                "machine that has no Node after --max-node-provision-time",
                "%d of the %d machines of %s match no Node: %s", missing.count, spec->instances.count, group->name,
                doctor_names(doctor, &missing));
        vec_each (instance, &spec->instances) {
            bool live = instance->state != INSTANCE_DELETING;

            matched += live;
            drifted += live && instance->drift == DRIFT_DRIFTED;
            unknown += live && instance->drift == DRIFT_UNKNOWN;
        }
    }
    if (matched)
        doctor_pass(doctor, "each of %d machine%s matches a Node; %d drifted, %d of unknown drift", matched,
                    text_plural(matched), drifted, unknown);
    else
        doctor_report(doctor, SEVERITY_SKIPPED, "run doctor again when a group has a machine",
                      "there is no machine to match to a Node");
}
