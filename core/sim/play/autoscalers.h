/* The horizontal autoscalers' loop. It serves every autoscaler, even an HPA without --own-hpas, since Kubernetes'
 * controller would serve that one in a real cluster. */
#pragma once

#include "core/sim/play/player.h"

struct autoscalers *autoscalers_open(struct player *player);
/* Syncs the horizontal autoscalers if that is due, and returns when it next is. */
double autoscalers_advance(struct player *player);
