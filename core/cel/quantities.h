/* Kubernetes' quantity library. Selectors see amounts to a billionth and beyond 64 bits, which core/base/quantity.h
 * rounds away, so they are parsed here. */
#pragma once

#include "core/cel/cel.h"

/* False if the text is not a quantity, or is one of 10^28 or more. */
[[nodiscard]] bool cel_quantity_parse(const char *text, struct cel_quantity *quantity, struct error *err);
