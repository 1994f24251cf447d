/* Making, comparing and describing values. */
#pragma once

#include "core/cel/run.h"

struct cel_value cel_uint(uint64_t natural);
struct cel_value cel_double(double real);
/* A string, bytes, a version or a type. The text need not end in NUL. */
struct cel_value cel_text(enum cel_type type, const char *text, int64_t length);
struct cel_value cel_map(const struct cel_value *pairs, int count);
struct cel_value cel_none(void);
/* An optional that holds a copy of `value`. An error is passed on. */
struct cel_value cel_some(struct cel_run *run, struct cel_value value);

bool cel_is_number(struct cel_value value);
const char *cel_type_name(enum cel_type type);
/* For messages: a short, printable form of a string, a number or a bool, or else the name of the type. */
const char *cel_describe(struct cel_run *run, struct cel_value value);
/* The length of the longest prefix that is valid UTF-8. */
int cel_valid_utf8(const char *text, int length);

/* A bool, or an error if `left` is a quantity or a version and `right` is not. Numbers of all types compare. */
struct cel_value cel_equal(struct cel_run *run, struct cel_value left, struct cel_value right);
/* The same, with an error taken as false. */
bool cel_same(struct cel_run *run, struct cel_value left, struct cel_value right);
/* -1, 0 or 1 as an int, or an error if the values have no order. */
struct cel_value cel_order(struct cel_run *run, struct cel_value left, struct cel_value right);

/* The index of the first item that equals `item`, or -1. */
int cel_list_find(struct cel_run *run, struct cel_value list, struct cel_value item);
/* NULL if the key is absent. */
const struct cel_value *cel_map_find(struct cel_run *run, struct cel_value map, struct cel_value key);

struct cel_value cel_bool(bool truth);
struct cel_value cel_int(int64_t integer);
struct cel_value cel_string(const char *text);
/* A semantic version such as "1.2.3-rc.1". If the text is not one, a selector that uses it gives an error. */
struct cel_value cel_version(const char *text);
struct cel_value cel_quantity(const struct cel_quantity *quantity);
struct cel_value cel_list(const struct cel_value *items, int count);
