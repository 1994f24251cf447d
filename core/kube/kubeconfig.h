/* Reads kubeconfig files into a profile. If several files define the same name, or the current context, the first file
 * wins. */
#pragma once

#include "core/kube/profile.h"

[[nodiscard]] bool kubeconfig_load(struct profile *profile, const struct profile_source *source, struct error *err);
