/* Device selectors: the part of the Common Expression Language (CEL) that Kubernetes allows in them.
 * Compile a selector once (compile.h), then evaluate it against any number of devices (evaluate.h). Types are checked
 * during evaluation, so an ill-typed selector, which an API server would refuse, may still compile. */
#pragma once

#include <stdint.h>

#include "core/base/arena.h"
#include "core/base/error.h"

enum {
    CEL_MAX_LENGTH = 10 * 1024, /* bytes of source */
    CEL_MAX_DEPTH = 250,        /* levels of nesting */
    CEL_MAX_COST = 1000000,     /* for one evaluation: about one for each operation, and for each ten bytes handled */
};

/* Aligned as an arena aligns. */
typedef __int128 cel_nanos __attribute__((aligned(8)));

/* Filled by cel_quantity_parse. Kubernetes' isInteger() depends on how a quantity was written, so that is kept. */
struct cel_quantity {
    cel_nanos nanos; /* the exact amount, in billionths */
    int scale;       /* the power of ten of the last digit written */
    bool is_big;     /* Kubernetes would hold it as an arbitrary-precision decimal */
    bool is_sum;     /* made by add() or sub() */
};

enum cel_type {
    CEL_BOOL,
    CEL_INT,
    CEL_STRING,
    CEL_VERSION,
    CEL_QUANTITY,
    CEL_LIST,
    /* The types below arise only during evaluation. */
    CEL_UINT,
    CEL_DOUBLE,
    CEL_BYTES,
    CEL_NULL,
    CEL_MAP,      /* `items` holds `length` pairs of key and value */
    CEL_OPTIONAL, /* `items` holds `length` values: none or one */
    CEL_TYPE,     /* `text` is the type's name */
    CEL_ERROR,    /* `text` is the cause, and `length` its offset in the source */
    /* Views of the device, which are copied into maps only if they are used as a whole. */
    CEL_DEVICE,
    CEL_DOMAINS, /* `entries`: all attributes, or all capacities */
    CEL_DOMAIN,  /* `entries`: those of one domain */
};

/* A value owns nothing. Make one with the functions in value.h. */
struct cel_value {
    enum cel_type type : 8;
    bool defaults_to_empty; /* a map of domains, which gives an empty map for an unknown key */
    int length;             /* of `text` in bytes, or of `items` or `entries` */
    union {
        int64_t integer; /* also a bool, as 0 or 1 */
        uint64_t natural;
        double real;
        const char *text;
        const struct cel_quantity *quantity;
        const struct cel_value *items;
        const struct cel_entry *entries;
    };
};

/* An attribute or a capacity. A name that a ResourceSlice gives without a domain has the driver's name as domain. */
struct cel_entry {
    const char *domain, *name;
    struct cel_value value;
};

struct cel_device {
    const char *driver;
    const struct cel_entry *attributes, *capacities; /* each sorted by cel_compare_entries, with no name twice */
    int attribute_count, capacity_count;
    bool allow_multiple_allocations;
};

struct cel_program;
