/* Resolves the names in a parsed tree: macros become nodes of their own, variables get slots, calls get their
 * overloads, and calls on constants are worked out once, so that quantity('1Gi') is not parsed for every device. */
#include "core/cel/compile.h"

#include <string.h>

#include "core/base/text.h"
#include "core/cel/evaluate.h"
#include "core/cel/functions.h"
#include "core/cel/parser.h"
#include "core/cel/regex.h"

/* What all constants together may cost. The rest are left to each evaluation. */
enum { CONSTANTS_BUDGET = 20000 * CEL_STEP };

struct compiler {
    struct arena *arena;
    const char *source;
    const char *scope[CEL_MAX_VARIABLES]; /* names by slot */
    int scope_count;
    struct cel_run constants;
    struct error *err;
};

static const struct macro {
    const char *name;
    int variables, bodies;
    enum cel_node_kind kind;
} MACROS[] = {
    {"all", 1, 1, NODE_ALL},
    {"all", 2, 1, NODE_ALL},
    {"exists", 1, 1, NODE_EXISTS},
    {"exists", 2, 1, NODE_EXISTS},
    {"exists_one", 1, 1, NODE_EXISTS_ONE},
    {"exists_one", 2, 1, NODE_EXISTS_ONE},
    {"existsOne", 1, 1, NODE_EXISTS_ONE},
    {"existsOne", 2, 1, NODE_EXISTS_ONE},
    {"filter", 1, 1, NODE_FILTER},
    {"map", 1, 1, NODE_TRANSFORM_LIST},
    {"map", 1, 2, NODE_TRANSFORM_LIST},
    {"transformList", 2, 1, NODE_TRANSFORM_LIST},
    {"transformList", 2, 2, NODE_TRANSFORM_LIST},
    {"transformMap", 2, 1, NODE_TRANSFORM_MAP},
    {"transformMap", 2, 2, NODE_TRANSFORM_MAP},
    {"transformMapEntry", 2, 1, NODE_TRANSFORM_MAP_ENTRY},
    {"transformMapEntry", 2, 2, NODE_TRANSFORM_MAP_ENTRY},
    {"sortBy", 1, 1, NODE_SORT_BY},
    {"optMap", 1, 1, NODE_OPT_MAP},
    {"optFlatMap", 1, 1, NODE_OPT_FLAT_MAP},
    {"or", 0, 1, NODE_OR_OPTIONAL},
    {"orValue", 0, 1, NODE_OR_VALUE},
};

static bool resolve(struct compiler *compiler, struct cel_node *node);

#define FAIL(compiler, node, ...) \
    (error_set((compiler)->err, __VA_ARGS__), cel_locate_error((compiler)->err, (compiler)->source, (node)->offset))

/* The innermost variable of that name, or -1. A leading dot names a global one. */
static int find_slot(const struct compiler *compiler, const char *name)
{
    int slot = *name == '.' ? 0 : compiler->scope_count - 1;

    while (slot >= 0 && !text_equal(compiler->scope[slot], name + (*name == '.')))
        slot--;
    return slot;
}

static bool resolve_variable(struct compiler *compiler, struct cel_node *node)
{
    const char *name = node->name + (*node->name == '.');

    if ((node->slot = find_slot(compiler, node->name)) >= 0)
        return true;
    if (!text_is_any(name, "bool", "int", "uint", "double", "string", "bytes", "list", "map", "null_type",
                     "optional_type", "type"))
        return FAIL(compiler, node, "unknown variable %.64s", name);
    node->kind = NODE_CONSTANT;
    node->constant = cel_text(CEL_TYPE, name, (int64_t)strlen(name));
    return true;
}

static bool resolve_operands(struct compiler *compiler, struct cel_node *node, int first)
{
    for (int i = first; i < node->operands.count; i++)
        if (!resolve(compiler, node->operands.items[i]))
            return false;
    return true;
}

static void remove_operands(struct cel_node *node, int first, int count)
{
    node->operands.count -= count;
    for (int i = first; i < node->operands.count; i++)
        node->operands.items[i] = node->operands.items[i + count];
}

/* The operands are a subject, the names of variables, and the bodies that see those variables. */
static bool resolve_macro(struct compiler *compiler, struct cel_node *node, enum cel_node_kind kind, int variables)
{
    if (!resolve(compiler, node->operands.items[0]))
        return false;
    node->kind = kind;
    node->slot = compiler->scope_count;
    node->variable_count = variables;
    for (int i = 1; i <= variables; i++) {
        const struct cel_node *variable = node->operands.items[i];

        if (variable->kind != NODE_VARIABLE || find_slot(compiler, variable->name) >= node->slot)
            return FAIL(compiler, variable, "%s() needs the name of a new variable here", node->name);
        compiler->scope[compiler->scope_count++] = variable->name;
    }
    remove_operands(node, 1, variables);
    bool resolved = resolve_operands(compiler, node, 1);
    compiler->scope_count = node->slot;
    return resolved;
}

static bool resolve_has(struct compiler *compiler, struct cel_node *node)
{
    struct cel_node *field = node->operands.items[0];

    if (field->kind != NODE_SELECT || field->is_optional)
        return FAIL(compiler, node, "has() needs a field, as in has(a.b)");
    node->kind = NODE_HAS;
    node->operands = field->operands;
    return resolve_operands(compiler, node, 0);
}

/* Turns what was parsed as a method of `sets` into the function "sets.contains", and likewise for other namespaces. */
static void join_namespace(struct compiler *compiler, struct cel_node *node)
{
    const struct cel_node *receiver = node->is_method ? node->operands.items[0] : NULL;

    if (!receiver || receiver->kind != NODE_VARIABLE || find_slot(compiler, receiver->name) >= 0 ||
        !text_is_any(receiver->name, "cel", "optional", "sets", "lists", "strings", "format", "ip", "math", "base64"))
        return;
    node->name = arena_printf(compiler->arena, "%s.%s", receiver->name, node->name);
    node->is_method = false;
    remove_operands(node, 0, 1);
}

static bool find_overloads(struct compiler *compiler, struct cel_node *node)
{
    static const struct cel_function *const tables[] = {
        cel_operators,      cel_conversions,        cel_string_functions,   cel_regex_functions,
        cel_list_functions, cel_optional_functions, cel_quantity_functions, cel_version_functions};
    int given = node->operands.count - node->is_method;
    bool is_known = false;

    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct cel_function *function = tables[i]; function->name; function++) {
            if (!text_equal(function->name, node->name))
                continue;
            is_known = true;
            if ((*function->signature == '.') == node->is_method &&
                (int)strlen(function->signature + node->is_method) == node->operands.count)
                vec_add(compiler->arena, &node->overloads, function);
        }
    for (size_t i = 0; i < COUNT_OF(MACROS); i++)
        is_known |= text_equal(MACROS[i].name, node->name);
    if (!is_known && !text_is_any(node->name, "has", "cel.bind"))
        return FAIL(compiler, node, "the function %.64s() is not supported", node->name);
    return node->overloads.count || FAIL(compiler, node, "%s() is not a %s with %d argument%s", node->name,
                                         node->is_method ? "method" : "function", given, text_plural(given));
}

/* A constant pattern is compiled once. If the budget for constants runs out, each evaluation compiles it instead. */
static bool compile_pattern(struct compiler *compiler, struct cel_node *node)
{
    if (!text_is_any(node->name, "matches", "find", "findAll"))
        return true;
    struct cel_node *pattern = node->operands.items[1];
    if (pattern->kind != NODE_CONSTANT || pattern->constant.type != CEL_STRING)
        return true;
    struct cel_value result = cel_compile_regex(&compiler->constants, pattern->constant, &node->regex);
    return result.type != CEL_ERROR || compiler->constants.budget < 0 || FAIL(compiler, pattern, "%s", result.text);
}

static bool resolve_call(struct compiler *compiler, struct cel_node *node)
{
    join_namespace(compiler, node);
    struct cel_node **operands = node->operands.items;
    int count = node->operands.count;

    if (text_equal(node->name, "has") && !node->is_method && count == 1)
        return resolve_has(compiler, node);
    if (text_equal(node->name, "cel.bind") && count == 3) {
        struct cel_node *variable = operands[0];

        operands[0] = operands[1];
        operands[1] = variable;
        return resolve_macro(compiler, node, NODE_BIND, 1);
    }
    for (const struct macro *macro = MACROS; node->is_method && macro < MACROS + COUNT_OF(MACROS); macro++)
        if (text_equal(macro->name, node->name) && count == 1 + macro->variables + macro->bodies)
            return resolve_macro(compiler, node, macro->kind, macro->variables);
    /* The receiver comes first, so that url(x).getHost() is refused for url(). */
    return (!node->is_method || resolve(compiler, operands[0])) && find_overloads(compiler, node) &&
           resolve_operands(compiler, node, node->is_method) && compile_pattern(compiler, node);
}

/* An error is left to the evaluation, which may never reach it. */
static void fold_constants(struct compiler *compiler, struct cel_node *node)
{
    if (node->kind != NODE_CALL && node->kind != NODE_LIST && node->kind != NODE_MAP)
        return;
    vec_each (operand, &node->operands)
        if ((*operand)->kind != NODE_CONSTANT)
            return;
    struct cel_value value = cel_evaluate_node(&compiler->constants, node);
    if (value.type != CEL_ERROR && compiler->constants.budget >= 0) {
        node->kind = NODE_CONSTANT;
        node->constant = value;
    }
}

static bool resolve(struct compiler *compiler, struct cel_node *node)
{
    if (node->kind == NODE_VARIABLE)
        return resolve_variable(compiler, node);
    if (!(node->kind == NODE_CALL ? resolve_call(compiler, node) : resolve_operands(compiler, node, 0)))
        return false;
    fold_constants(compiler, node);
    return true;
}

const struct cel_program *cel_compile(struct arena *arena, const char *source, struct error *err)
{
    struct compiler compiler = {.arena = arena,
                                .source = source,
                                .scope = {"device"},
                                .scope_count = 1,
                                .constants = {.arena = arena, .budget = CONSTANTS_BUDGET},
                                .err = err};

    if (strnlen(source, CEL_MAX_LENGTH + 1) > CEL_MAX_LENGTH) {
        error_set(err, "the expression is longer than %d bytes", CEL_MAX_LENGTH);
        return NULL;
    }
    struct cel_node *root = cel_parse(arena, source, err);
    if (!root || !resolve(&compiler, root))
        return NULL;
    return arena_copy(arena, &(struct cel_program){arena_strdup(arena, source), root}, sizeof(struct cel_program));
}
