/* Reading what configures a provider: flags, environment variables and INI files. */
#pragma once

#include "core/base/json.h"
#include "core/base/vec.h"

/* The first of these environment variables that is set and not empty, or NULL. */
const char *setting_among(const char *const *names);
#define setting(...) setting_among((const char *const[]){__VA_ARGS__, NULL})
/* Whether the value is "true", in any letter case, or "1". */
bool setting_is_true(const char *value);

enum endpoint_kind {
    ENDPOINT_SECURE,   /* https, unless it is on loopback */
    ENDPOINT_METADATA, /* http if no scheme is written; plain http may also go to a cloud's link-local agent */
};

/* Fails if `text` is no URL, or if credentials sent to it or read from it would cross a network in plain text. */
[[nodiscard]] bool endpoint_check(struct arena *arena, const char *place, const char *text, enum endpoint_kind kind,
                                  struct error *err);
/* Checks a URL, or a bare host, and gives it without a final slash. `place` is where it was set, for the error. */
[[nodiscard]] const char *endpoint_parse(struct arena *arena, const char *place, const char *text,
                                         enum endpoint_kind kind, struct error *err);
/* Like endpoint_parse, for the value of an environment variable, or for `fallback` if the variable is not set. */
[[nodiscard]] const char *endpoint_setting(struct arena *arena, const char *variable, const char *fallback,
                                           enum endpoint_kind kind, struct error *err);
/* Whether `text` is fit to be part of a host name, as a region must be. */
bool is_host_label(const char *text);

/* "a=1,b" as {"a": "1", "b": null}, trimmed. Empty parts are skipped. */
cJSON *pairs_parse(struct arena *arena, const char *text, char separator);
/* The pairs of a --node-group-auto-discovery value, which must start with `prefix`. `form` shows the syntax. */
[[nodiscard]] cJSON *discovery_parse(struct arena *arena, const char *flag, const char *prefix, const char *form,
                                     struct error *err);

struct bounds {
    int min, max;
};

/* Whole numbers with 0 <= min <= max. */
[[nodiscard]] bool bounds_parse(const char *min, const char *max, struct bounds *bounds, struct error *err);
/* A --nodes value. `name` points into `flag`. */
[[nodiscard]] bool nodes_flag_parse(struct arena *arena, const char *flag, struct bounds *bounds, const char **name,
                                    struct error *err);

/* {"section": {"key": "value"}}, with keys in lower case. Errors give a line's number but never its text. */
[[nodiscard]] cJSON *ini_load(struct arena *arena, const char *path, struct error *err);
