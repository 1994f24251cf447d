/* --price-table and --price-configmap. */
#pragma once

#include "core/cluster/cluster.h"
#include "core/cluster/settings.h"

/* Reads both into the cluster, and changes it only where a table has changed. One that has a fault leaves its last
 * good prices in place. */
[[nodiscard]] bool prices_load(struct cluster *cluster, const struct settings *settings, struct error *err);
