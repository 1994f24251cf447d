/* A policy may walk 150,000 pods in a decision and read three fields of each, so a pod's view is a table that holds
 * only the pod's address, and every field is made when it is read. Tables that many pods have in common are shared. */
#pragma once

#include "core/policy/views.h"

/* Pushes a list of views. May raise. */
void view_push_pods(lua_State *lua, const pod_list *pods);
