/* What people have changed on a Node, as its metadata.managedFields tells. The API server notes there which client
 * last set each label. It treats the taints as one value, and so names only the client that last changed any of them,
 * and none once the last taint is gone. "Early" means in the node's first minutes, when a start-up script may be what
 * ran kubectl. */
#pragma once

#include "core/base/reader.h"

struct hand_edits {
    bool recorded;                    /* the Node has managedFields, so an edit would show */
    string_list labels, early_labels; /* their keys, interned */
    enum { TAINTS_OF_UNKNOWN_ORIGIN, TAINTS_FROM_START, TAINTS_BY_HAND_EARLY, TAINTS_BY_HAND } taints;
};

/* `created` is the node's creation time. */
struct hand_edits hand_edits_read(struct reader *reader, const cJSON *node, double created);
/* Adds to `into` the parts of the node's managedFields that hand_edits_read looks at. */
void hand_edits_copy(struct arena *arena, cJSON *into, const cJSON *node);
