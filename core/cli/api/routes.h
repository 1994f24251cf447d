/* The routes of the daemon's API. A new route is a function and a row in the table in routes.c. */
#pragma once

#include "core/daemon/api.h"

#define HISTORY_NOT_LOADED "the history is still being read from the cluster"

extern const struct api_route api_routes[];

/* Fills in the response for "/" or "/page/NAME", from the files that are embedded from web/page. False if the path
 * names none of them. */
bool page_file_respond(const char *path, struct server_response *response);
