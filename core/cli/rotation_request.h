/* Asks for a group's nodes to be replaced, or withdraws that request, by annotating them with the caller's credentials.
 *
 * Beside ANNOTATION_REPLACE, each node gets ANNOTATION_ROTATION_REQUEST, which names the group and the creation time of
 * the newest node that was asked for. A later call thereby tells the nodes that replaced them from any that an
 * interrupted call missed, and a cancellation needs no daemon. */
#pragma once

#include "core/base/json.h"
#include "core/config/options.h"

struct rotation_request {
    const char *name;     /* of a group or a Fleet */
    const cJSON *members; /* as the daemon has them: `uid` and `nodeGroup` by node name. NULL if no daemon answered */
    bool stopped;         /* the daemon says that the rotation has stopped */

    /* What came of it, in the options' arena: */
    bool under_way;        /* an earlier request still stood */
    string_list annotated; /* the nodes that this call asked for, or withdrew the request from */
    string_list failed;    /* those of `annotated` that a stopped wave had bought */
    string_list released;  /* the nodes that held a stop */
};

/* Asks for every member that is not new, and lifts any stop. For a stopped rotation that nobody had asked for, such as
 * one for drift, it only lifts the stop. With --cancel it withdraws the request instead. It may have changed some
 * nodes when it fails. */
[[nodiscard]] enum exit_status rotation_request_write(struct rotation_request *request, struct options *options,
                                                      struct error *err);
