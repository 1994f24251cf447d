/* ConfigMaps and Namespaces: objects that are little more than a mapping. */
#pragma once

#include "core/cluster/labels.h"
#include "core/cluster/object.h"

struct config_map {
    struct object object;
    const struct labels *data;
};

struct namespace
{
    struct object object;
    const struct labels *labels;
};

object_decoder config_map_decode, namespace_decode;
