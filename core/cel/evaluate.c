#include "core/cel/evaluate.h"

#include <math.h>

#include "core/cel/comprehensions.h"
#include "core/cel/device.h"
#include "core/cel/functions.h"

static struct cel_value evaluate_or_view(struct cel_run *run, const struct cel_node *node);

static struct cel_value without_view(struct cel_run *run, struct cel_value value)
{
    return cel_is_view(value) ? cel_view_copy(run, value) : value;
}

struct cel_value cel_evaluate_node(struct cel_run *run, const struct cel_node *node)
{
    return without_view(run, evaluate_or_view(run, node));
}

/* The result has that type or is an error. */
static struct cel_value evaluate_as(struct cel_run *run, const struct cel_node *node, enum cel_type type)
{
    struct cel_value value = cel_evaluate_node(run, node);

    if (value.type == type || value.type == CEL_ERROR)
        return value;
    run->offset = node->offset;
    return cel_fail(run, "expected %s but found %s", cel_type_name(type), cel_type_name(value.type));
}

struct cel_value cel_evaluate_condition(struct cel_run *run, const struct cel_node *node)
{
    return evaluate_as(run, node, CEL_BOOL);
}

/* A list or a map. Of two entries with one key, the later one counts. */
static struct cel_value evaluate_collection(struct cel_run *run, const struct cel_node *node)
{
    struct cel_value *items = cel_allocate_values(run, node->operands.count);
    bool is_map = node->kind == NODE_MAP;
    int count = 0;

    if (!items)
        return cel_too_costly(run);
    for (int i = 0; i < node->operands.count; i++) {
        struct cel_value key = is_map ? cel_evaluate_node(run, node->operands.items[i++]) : cel_none();
        const struct cel_node *operand = node->operands.items[i];

        if (key.type == CEL_ERROR)
            return key;
        struct cel_value item =
            operand->may_be_absent ? evaluate_as(run, operand, CEL_OPTIONAL) : cel_evaluate_node(run, operand);
        if (item.type == CEL_ERROR)
            return item;
        const struct cel_value *earlier = is_map ? cel_map_find(run, cel_map(items, count / 2), key) : NULL;
        if (earlier) {
            items[earlier - items - 1] = items[count - 2];
            items[earlier - items] = items[count - 1];
            count -= 2;
        }
        if (operand->may_be_absent && !item.length)
            continue;
        if (is_map)
            items[count++] = key;
        items[count++] = operand->may_be_absent ? *item.items : item;
    }
    return is_map ? cel_map(items, count / 2) : cel_list(items, count);
}

/* False if `container` has no such key or index. A key of the wrong type is found as an error. */
static bool find_member(struct cel_run *run, struct cel_value container, struct cel_value key, struct cel_value *found)
{
    if (key.type != CEL_STRING && key.type != CEL_BOOL && !cel_is_number(key)) {
        *found = cel_fail(run, "a key must be a bool, a number or a string, not %s", cel_type_name(key.type));
        return true;
    }
    if (cel_is_view(container))
        return cel_view_find(run, container, key, found);
    if (container.type == CEL_MAP) {
        const struct cel_value *value = cel_map_find(run, container, key);

        *found = value ? *value : cel_map(NULL, 0);
        return value || container.defaults_to_empty;
    }
    if (container.type != CEL_LIST)
        return false;
    if (key.type == CEL_DOUBLE && key.real == floor(key.real) && fabs(key.real) < 0x1p63)
        key = cel_int((int64_t)key.real);
    if (key.type != CEL_INT && key.type != CEL_UINT)
        *found = cel_fail(run, "%s is not an index of a list", cel_describe(run, key));
    else if (key.natural < (uint64_t)container.length)
        *found = container.items[key.natural];
    else
        return false;
    return true;
}

/* a.b, a[b], their optional forms, and has(a.b). A member of an optional is optional too. */
static struct cel_value evaluate_member(struct cel_run *run, const struct cel_node *node)
{
    struct cel_value container = evaluate_or_view(run, node->operands.items[0]), found;
    bool is_optional = node->is_optional || container.type == CEL_OPTIONAL;

    if (container.type == CEL_ERROR)
        return container;
    if (container.type == CEL_OPTIONAL && !container.length)
        return node->kind == NODE_HAS ? cel_bool(false) : container;
    if (container.type == CEL_OPTIONAL)
        container = *container.items;
    struct cel_value key = cel_evaluate_node(run, node->operands.items[1]);
    if (key.type == CEL_ERROR)
        return key;
    run->offset = node->offset;
    bool is_present = find_member(run, container, key, &found);
    if (is_present && found.type == CEL_ERROR)
        return found;
    if (node->kind == NODE_HAS)
        return cel_bool(is_present);
    if (is_optional)
        return is_present ? cel_some(run, without_view(run, found)) : cel_none();
    if (is_present)
        return found;
    if (container.type == CEL_LIST)
        return cel_fail(run, "index %s is out of range", cel_describe(run, key));
    return cel_fail(run, "no such key: %s", cel_describe(run, key));
}

static bool accepts(const char *letters, const struct cel_value *arguments)
{
    for (; *letters; letters++, arguments++)
        if (*letters != '*' && *letters != CEL_TYPE_LETTERS[arguments->type])
            return false;
    return true;
}

static struct cel_value evaluate_call(struct cel_run *run, const struct cel_node *node)
{
    struct cel_value arguments[CEL_MAX_ARGUMENTS] = {0};
    int count = node->operands.count;

    for (int i = 0; i < count; i++) {
        arguments[i] = cel_evaluate_node(run, node->operands.items[i]);
        if (arguments[i].type == CEL_ERROR)
            return arguments[i];
        if (arguments[i].type == CEL_STRING || arguments[i].type == CEL_BYTES || arguments[i].type == CEL_VERSION)
            cel_spend(run, arguments[i].length);
    }
    run->offset = node->offset;
    if (run->budget < 0)
        return cel_too_costly(run);
    vec_each (overload, &node->overloads)
        if (accepts((*overload)->signature + node->is_method, arguments))
            return (*overload)->apply(&(struct cel_call){run, arguments, count, (*overload)->variant, node->regex});
    const char *types = cel_type_name(arguments[0].type);
    for (int i = 1; i < count; i++)
        types = arena_printf(run->arena, "%s, %s", types, cel_type_name(arguments[i].type));
    return cel_fail(run, "%s does not apply to (%s)", node->name, types);
}

/* && and ||. A term that settles the result wins over an error in any other. */
static struct cel_value evaluate_logic(struct cel_run *run, const struct cel_node *node, bool settling)
{
    struct cel_value result = cel_bool(!settling);

    for (int i = 0; i < node->operands.count && run->budget >= 0; i++) {
        struct cel_value term = cel_evaluate_condition(run, node->operands.items[i]);

        if (term.type == CEL_BOOL && term.integer == settling)
            return term;
        if (result.type != CEL_ERROR)
            result = term;
    }
    return result;
}

/* or, orValue, optMap and optFlatMap, which evaluate their second operand only if they need it. */
static struct cel_value evaluate_optional(struct cel_run *run, const struct cel_node *node)
{
    struct cel_value optional = evaluate_as(run, node->operands.items[0], CEL_OPTIONAL);
    const struct cel_node *second = node->operands.items[1];

    if (optional.type == CEL_ERROR)
        return optional;
    if (node->kind == NODE_OR_VALUE)
        return optional.length ? *optional.items : cel_evaluate_node(run, second);
    if (node->kind == NODE_OR_OPTIONAL)
        return optional.length ? optional : evaluate_as(run, second, CEL_OPTIONAL);
    if (!optional.length)
        return optional;
    run->variables[node->slot] = *optional.items;
    return node->kind == NODE_OPT_MAP ? cel_some(run, cel_evaluate_node(run, second)) : cel_evaluate_node(run, second);
}

static struct cel_value evaluate_or_view(struct cel_run *run, const struct cel_node *node)
{
    struct cel_node *const *operands = node->operands.items;
    struct cel_value value;

    if (!cel_spend(run, node->kind == NODE_CONSTANT ? 1 : CEL_STEP))
        return cel_too_costly(run);
    switch (node->kind) {
    case NODE_CONSTANT:
        return node->constant;
    case NODE_VARIABLE:
        return run->variables[node->slot];
    case NODE_LIST:
    case NODE_MAP:
        return evaluate_collection(run, node);
    case NODE_SELECT:
    case NODE_INDEX:
    case NODE_HAS:
        return evaluate_member(run, node);
    case NODE_CALL:
        return evaluate_call(run, node);
    case NODE_AND:
    case NODE_OR:
        return evaluate_logic(run, node, node->kind == NODE_OR);
    case NODE_CONDITIONAL:
        value = cel_evaluate_condition(run, operands[0]);
        return value.type == CEL_ERROR ? value : evaluate_or_view(run, operands[value.integer ? 1 : 2]);
    case NODE_BIND:
        /* An error is bound too: it matters only if the body uses the variable. */
        value = evaluate_or_view(run, operands[0]);
        run->variables[node->slot] = value;
        return evaluate_or_view(run, operands[1]);
    case NODE_OR_OPTIONAL:
    case NODE_OR_VALUE:
    case NODE_OPT_MAP:
    case NODE_OPT_FLAT_MAP:
        return evaluate_optional(run, node);
    default:
        return cel_evaluate_comprehension(run, node);
    }
}

bool cel_evaluate(const struct cel_program *program, const struct cel_device *device, bool *matches, struct error *err)
{
    return cel_evaluate_within(program, device, &(int64_t){CEL_MAX_COST}, matches, err);
}

/* Copies the value of a derived attribute out of the run's memory, or gives an error. */
static struct cel_value keep_attribute(struct cel_run *run, struct arena *arena, struct cel_value value, bool in_list)
{
    if (value.type == CEL_STRING || value.type == CEL_VERSION) {
        if (cel_spend(run, value.length))
            value.text = arena_printf(arena, "%.*s", value.length, value.text);
    } else if (value.type == CEL_LIST && !in_list) {
        struct cel_value *items = arena_array(arena, struct cel_value, value.length);

        for (int i = 0; i < value.length; i++)
            if ((items[i] = keep_attribute(run, arena, value.items[i], true)).type == CEL_ERROR)
                return items[i];
        value.items = items;
    } else if (value.type != CEL_BOOL && value.type != CEL_INT && value.type != CEL_ERROR) {
        return cel_fail(run, "an attribute cannot be or hold a %s", cel_type_name(value.type));
    }
    return value;
}

/* Without an `arena`, the program is a selector. */
bool cel_derive(struct arena *arena, const struct cel_program *program, const struct cel_device *device,
                int64_t *cost_left, struct cel_value *value, struct error *err)
{
    SCOPED(arena) scratch = {0};
    struct cel_value variables[CEL_MAX_VARIABLES];
    struct cel_run run = {&scratch, device, variables, *cost_left * CEL_STEP, 0};

    variables[0] = (struct cel_value){.type = CEL_DEVICE};
    *value = arena ? keep_attribute(&run, arena, cel_evaluate_node(&run, program->root), false)
                   : cel_evaluate_condition(&run, program->root);
    if (run.budget < 0)
        *value = cel_too_costly(&run);
    *cost_left = run.budget < 0 ? -1 : run.budget / CEL_STEP;
    if (value->type != CEL_ERROR)
        return true;
    error_set(err, "%s", value->text);
    return cel_locate_error(err, program->source, value->length);
}

bool cel_evaluate_within(const struct cel_program *program, const struct cel_device *device, int64_t *cost_left,
                         bool *matches, struct error *err)
{
    struct cel_value value;
    bool evaluated = cel_derive(NULL, program, device, cost_left, &value, err);

    *matches = evaluated && value.integer;
    return evaluated;
}
