/* ConfigMaps, with their binary data read as text. */
#pragma once

#include "core/cluster/labels.h"
#include "core/cluster/object.h"

struct config_map {
    struct object object;
    const struct labels *data;
};

object_decoder config_map_decode;
