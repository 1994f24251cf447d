/* Namespaces, for the affinity terms that select them by label. */
#pragma once

#include "core/cluster/labels.h"
#include "core/cluster/object.h"

struct namespace
{
    struct object object;
    const struct labels *labels;
};

object_decoder namespace_decode;
