/* A refresh lists all the groups in a few calls. Only a group that is new, has changed, or is changing costs a call
 * of its own, and one refresh makes only so many such calls. */
#pragma once

#include "providers/provider.h"

void cloud_refresh(struct provider *provider, provider_done *done, void *context);
