/* Nodes without machines: a group grows by creating Node objects from a template, and shrinks by deleting them. */
#pragma once

#include "providers/provider.h"

extern const struct provider_type kwok_provider;
