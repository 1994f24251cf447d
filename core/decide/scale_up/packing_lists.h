/* Which pods and which node groups take part in a packing, and the order of the pods. */
#pragma once

#include "core/decide/scale_up/packing.h"

/* Lists the pending groups that could fit the chosen group, unless that is done. */
void packing_list_pods(struct packing *packing);
/* Lists the chosen group, and the similar groups that could take all of its pods too. */
void packing_list_groups(struct packing *packing, bool has_pods);
/* Leaves in `pending_groups` those that are not barred, largest first. */
void packing_order_pods(struct packing *packing);
