/* Decides whether anything needs the cloud's prices, and runs the connection's price fetcher if so. */
#pragma once

#include "core/policy/set.h"
#include "core/source/connection.h"

/* Whether swaps, a Fleet, an expander or a policy may read a price. Any policy or module but the bundled
 * defaults may, if "price" is anywhere in its text. `set` may be NULL. */
bool prices_are_read(const struct connection *connection, const struct policy_set *set);

/* For the leader, at each scan. Starts to fetch what is due, if prices are `needed` or were demanded within a day.
 * With `may_store`, new prices are written to the cluster. */
void prices_follow(struct connection *connection, bool needed, bool may_store);
/* For the leader, when a user asks for costs. Returns whether a fetch is worth a short wait. */
bool prices_demand(struct connection *connection);
/* For a command, once the connection has loaded: runs the loop until the prices are there, or two minutes have passed.
 * Unless `demanded`, does nothing if no flag or policy needs a price. Writes nothing to the cluster. */
void prices_fetch_once(struct connection *connection, bool demanded);
