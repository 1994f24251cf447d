/* Packs pods that must be judged together: a workload that can_serve bounds, a tie, or a gang. */
#pragma once

#include "core/decide/scale_up/packing.h"

/* Packs the pending group with all the pods that go with it, unless those have had their turn. */
void pack_in_turn(struct packing *packing, struct pending_group *pending_group, struct first_fit *search);
