/* The vertical autoscalers' loop: the recommender and the updater. pods.c stands in for the webhook. */
#pragma once

#include "core/sim/play/player.h"

struct sizers *sizers_open(struct player *player);
/* Runs the vertical autoscalers if that is due, and returns when it next is. */
double sizers_advance(struct player *player);
