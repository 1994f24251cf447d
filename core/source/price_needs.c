#include "core/source/price_needs.h"

#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "core/base/times.h"
#include "core/net/timer.h"
#include "core/source/price_fetcher.h"
#include "core/source/prices.h"
#include "core/source/single_decision.h"
#include "providers/registry/registry.h"

enum { DEMAND_LASTS = 24 * 3600, DAEMON_WAITS = 5, COMMAND_WAITS = 120 }; /* seconds */

/* Until when, on the steady clock, the last `autoscaler cost` keeps prices wanted. */
static double demanded_until = -INFINITY;

/* The bundled default policies read a price only to choose among a Fleet's offerings, or every cluster would fetch. */
static bool may_read_prices(const struct policy_file *file)
{
    bool is_default = text_equal(file->origin, "bundled") && policy_is_default(file->name);

    return file->role <= ROLE_MODULE && !is_default && strstr(file->text, "price");
}

bool prices_are_read(const struct connection *connection, const struct policy_set *set)
{
    const struct settings *settings = &connection->options->settings;

    if (settings->replace_nodes || connection->cluster->objects[KIND_FLEET].count ||
        string_list_has(&settings->expanders, "price") || string_list_has(&settings->expanders, "cheapest"))
        return true;
    return set && vec_any(file, &set->files, may_read_prices(*file));
}

static bool can_fetch(const struct connection *connection)
{
    return connection->options->settings.fetch_prices && connection->provider &&
           price_service_of(connection->provider_type->name) && connection_settled(connection);
}

static struct price_fetcher *fetcher_of(struct connection *connection)
{
    if (!connection->prices)
        connection->prices = price_fetcher_open(connection);
    return connection->prices;
}

void prices_follow(struct connection *connection, bool needed, bool may_store)
{
    if (can_fetch(connection) && (needed || clock_steady() < demanded_until))
        price_fetcher_run(fetcher_of(connection));
    if (connection->prices)
        price_fetcher_report(connection->prices, may_store);
}

bool prices_demand(struct connection *connection)
{
    demanded_until = clock_steady() + DEMAND_LASTS;
    if (!can_fetch(connection))
        return false;
    price_fetcher_run(fetcher_of(connection));
    return clock_steady() - price_fetcher_busy_since(connection->prices) < DAEMON_WAITS;
}

/* A set that cannot be gathered is reported when the command decides. */
static bool command_reads_prices(const struct connection *connection)
{
    const struct settings *settings = &connection->options->settings;
    struct policy_set *set;

    (void)gather_policies(connection->cluster, settings, settings->policies, &set, IGNORE_ERROR);
    bool read = prices_are_read(connection, set);

    policy_set_free(set);
    return read;
}

void prices_fetch_once(struct connection *connection, bool demanded)
{
    if (!can_fetch(connection) || !(demanded || command_reads_prices(connection)))
        return;
    /* What the operator's tables hold is not fetched. The command reports a fault in them when it loads them itself. */
    (void)prices_load(connection->cluster, &connection->options->settings, IGNORE_ERROR);
    double deadline = clock_steady() + COMMAND_WAITS;
    price_fetcher_run(fetcher_of(connection));
    while (!isnan(price_fetcher_busy_since(connection->prices)) && loop_step(connection->loop, deadline))
        continue;
    /* A late answer must not change the cluster under a plan. */
    price_fetcher_close(connection->prices);
    connection->prices = NULL;
}
