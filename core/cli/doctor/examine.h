/* Which checks run, and in what order. */
#pragma once

#include "core/cli/doctor/doctor.h"

/* Connects, and checks the cloud and the permissions. Returns whether there is a cluster to examine. */
bool examine_access(struct doctor *doctor);
/* Then one of these two follows. The second is for when the daemon has given its own findings. */
void examine_cluster(struct doctor *doctor);
void examine_beside_daemon(struct doctor *doctor);
/* Inside the daemon: runs every check that needs no request. Either text is NULL if all is well. */
void examine_own_state(struct doctor *doctor, const char *scan_error, const char *policies_rejected);
