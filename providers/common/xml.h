/* The XML of AWS's query APIs, as a JSON tree. */
#pragma once

#include "core/base/json.h"

/* Gives the content of the root element. An element whose children are <member> or <item> is an array, one with
 * other children is an object, and the rest are strings: so an empty list is "", which json_each walks as empty. */
[[nodiscard]] cJSON *xml_parse(struct arena *arena, const char *text, size_t length, struct error *err);
