/* Servers find a machine by its Node's name, labels or annotations, so requests carry those. Before a group shrinks,
 * the server's list of machines is also checked against what it says about single Nodes. */
#pragma once

#include "providers/externalgrpc/externalgrpc.h"

/* The machine's Node, or NULL. It is valid only until the job next waits. */
const struct node *externalgrpc_find_node(const struct cloud_job *job, const char *provider_id);
/* A Node in the short form that requests take. */
cJSON *externalgrpc_short_node(struct arena *arena, const struct node *node);
/* The short form of the machine's Node, once the server has confirmed its group; or a stand-in if it has no Node. */
[[nodiscard]] cJSON *externalgrpc_node_to_delete(struct cloud_job *job, const struct cloud_group *group,
                                                 const struct cloud_machine *machine);
/* Fails if the server says that a ready Node is in the group, although it lists no such machine. */
[[nodiscard]] bool externalgrpc_check_no_node_is_unlisted(struct cloud_job *job, const struct cloud_group *group);
