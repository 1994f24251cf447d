/* A group's writes run one at a time, each against a reading made just before it. Removals that wait together share
 * one reading, and one call where the cloud allows. */
#pragma once

#include "providers/provider.h"

void cloud_grow(struct provider *provider, const char *group, int count, provider_done *done, void *context);
void cloud_remove(struct provider *provider, const char *group, const char *provider_id, provider_done *done,
                  void *context);
void cloud_cancel(struct provider *provider, const char *group, int count, provider_done *done, void *context);
