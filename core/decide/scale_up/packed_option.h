/* Sums up an estimate as the option that policies see. */
#pragma once

#include "core/decide/scale_up/packing.h"

/* Also takes the packing's nodes out of the orders' counts. */
struct option_facts packing_sum_up(struct packing *packing);
