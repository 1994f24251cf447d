/* Device selectors: the part of the Common Expression Language (CEL) that Kubernetes allows in them.
 * Compile a selector once, then evaluate it against any number of devices. Types are checked during evaluation, so an
 * ill-typed selector, which an API server would refuse, may still compile. */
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

/* False if the text is not a quantity, or is one of 10^28 or more. */
[[nodiscard]] bool cel_quantity_parse(const char *text, struct cel_quantity *quantity, struct error *err);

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

/* A value owns nothing. Make one with the functions below. */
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

struct cel_value cel_bool(bool truth);
struct cel_value cel_int(int64_t integer);
struct cel_value cel_string(const char *text);
/* A semantic version such as "1.2.3-rc.1". If the text is not one, a selector that uses it gives an error. */
struct cel_value cel_version(const char *text);
struct cel_value cel_quantity(const struct cel_quantity *quantity);
struct cel_value cel_list(const struct cel_value *items, int count);

/* An attribute or a capacity. A name that a ResourceSlice gives without a domain has the driver's name as domain. */
struct cel_entry {
    const char *domain, *name;
    struct cel_value value;
};

/* For qsort: by domain, then by name. */
int cel_compare_entries(const void *left, const void *right);

struct cel_device {
    const char *driver;
    const struct cel_entry *attributes, *capacities; /* each sorted by cel_compare_entries, with no name twice */
    int attribute_count, capacity_count;
    bool allow_multiple_allocations;
};

struct cel_program;

/* The program lives in `arena` and keeps no pointer into `source`. Returns NULL, with the column and the cause in
 * `err`, on bad syntax, an unknown name, a function that is not supported, or source past a limit. */
[[nodiscard]] const struct cel_program *cel_compile(struct arena *arena, const char *source, struct error *err);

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
