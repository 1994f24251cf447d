/* Functions that make and open optionals. Those with a lazy argument, such as orValue(), are in evaluate.c. */
#include "core/cel/functions.h"

enum { FIRST, LAST };

static struct cel_value none(const struct cel_call *)
{
    return cel_none();
}

static struct cel_value of(const struct cel_call *call)
{
    return cel_some(call->run, call->arguments[0]);
}

static bool is_zero(struct cel_value value)
{
    switch (value.type) {
    case CEL_BOOL:
    case CEL_INT:
    case CEL_UINT:
        return !value.integer;
    case CEL_DOUBLE:
        return value.real == 0;
    case CEL_STRING:
    case CEL_BYTES:
    case CEL_LIST:
    case CEL_MAP:
        return !value.length;
    default:
        return value.type == CEL_NULL;
    }
}

static struct cel_value of_non_zero(const struct cel_call *call)
{
    return is_zero(call->arguments[0]) ? cel_none() : of(call);
}

static struct cel_value has_value(const struct cel_call *call)
{
    return cel_bool(call->arguments[0].length);
}

static struct cel_value value_of(const struct cel_call *call)
{
    return call->arguments[0].length ? *call->arguments[0].items : cel_fail(call->run, "the optional has no value");
}

static struct cel_value end_of_list(const struct cel_call *call)
{
    struct cel_value list = call->arguments[0];

    return list.length ? cel_some(call->run, list.items[call->variant == LAST ? list.length - 1 : 0]) : cel_none();
}

static struct cel_value unwrap(const struct cel_call *call)
{
    struct cel_value list = call->arguments[0], *items = cel_allocate_values(call->run, list.length);
    int count = 0;

    if (!items)
        return cel_too_costly(call->run);
    for (int i = 0; i < list.length; i++) {
        if (list.items[i].type != CEL_OPTIONAL)
            return cel_fail(call->run, "cannot unwrap %s", cel_type_name(list.items[i].type));
        if (list.items[i].length)
            items[count++] = *list.items[i].items;
    }
    return cel_list(items, count);
}

const struct cel_function cel_optional_functions[] = {
    {"optional.none", "", none, 0},
    {"optional.of", "*", of, 0},
    {"optional.ofNonZeroValue", "*", of_non_zero, 0},
    {"optional.unwrap", "l", unwrap, 0},
    {"unwrapOpt", ".l", unwrap, 0},
    {"hasValue", ".o", has_value, 0},
    {"value", ".o", value_of, 0},
    {"first", ".l", end_of_list, FIRST},
    {"last", ".l", end_of_list, LAST},
    {0},
};
