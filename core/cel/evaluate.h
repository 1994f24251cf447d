/* Walks a compiled tree. */
#pragma once

#include "core/cel/tree.h"
#include "core/cel/value.h"

/* The result may be an error, but is never a view of the device. */
struct cel_value cel_evaluate_node(struct cel_run *run, const struct cel_node *node);
/* A bool or an error. */
struct cel_value cel_evaluate_condition(struct cel_run *run, const struct cel_node *node);

/* Sets `matches`. Returns false, with the column and the cause in `err`, if the selector gives an error or something
 * other than a bool, or costs more than CEL_MAX_COST. Changes neither the program nor the device, and keeps no memory.
 */
[[nodiscard]] bool cel_evaluate(const struct cel_program *program, const struct cel_device *device, bool *matches,
                                struct error *err);
/* Like cel_evaluate, but may cost only `cost_left`, which it lowers by what it spent, or sets to -1 if it ran out. */
[[nodiscard]] bool cel_evaluate_within(const struct cel_program *program, const struct cel_device *device,
                                       int64_t *cost_left, bool *matches, struct error *err);
/* Like cel_evaluate_within, for a derived attribute. Sets `value` to a bool, an int, a string, a version or a list of
 * them, which lives in `arena` and whose texts end in NUL. */
[[nodiscard]] bool cel_derive(struct arena *arena, const struct cel_program *program, const struct cel_device *device,
                              int64_t *cost_left, struct cel_value *value, struct error *err);
