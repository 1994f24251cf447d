/* A set of policies as text: which files, from where, and in what order. Nothing here runs Lua. */
#pragma once

#include "core/base/file_stamps.h"
#include "core/base/json.h"
#include "core/cluster/labels.h"

enum { POLICY_MAX_BYTES = 1 << 20 };

/* A decision opens this bundled policy when a node is due to be replaced, even if the set lacks it. */
#define NODE_BUDGETS_POLICY "node_budgets.lua"

enum policy_role {
    ROLE_POLICY,
    ROLE_MODULE, /* _NAME.lua */
    ROLE_SPEC,   /* NAME_spec.lua */
    ROLE_PARAMS, /* NAME.params.yaml */
    ROLE_NONE,
};

struct policy_file {
    const char *name; /* "least_waste.lua" */
    const char *text;
    const char *origin; /* "bundled", "ConfigMap" or a path */
    enum policy_role role;
    const char *params; /* of a policy: its ctx.params as JSON, or NULL */
};

struct policy_set {
    struct arena arena;
    VEC(const struct policy_file *) policies; /* in the order in which they are asked */
    VEC(struct policy_file *) files;          /* the policies with their modules, specs and params, by name */
    const char *version;                      /* a short digest of the order and the files */
};

struct policy_sources {
    const struct labels *config_map; /* the data of the policy ConfigMap, or NULL */
    string_list paths;               /* each a file, a folder or the name of a bundled policy */
    string_list expanders;
    bool replacing; /* --replace-nodes, which adds replace.lua */
    bool without_defaults;
    bool without_disk; /* `paths` name only what is in the ConfigMap or bundled */
    /* If not NULL, gets a stamp of each file and folder that is looked at, even on failure. They live in `stamp_arena`.
     */
    file_stamp_list *stamps;
    struct arena *stamp_arena;
};

/* Reads the files. On failure returns NULL, and sets `missing`, unless that is NULL, if the fault is a path that
 * names nothing. */
[[nodiscard]] struct policy_set *policy_set_gather(const struct policy_sources *sources, bool *missing,
                                                   struct error *err);
void policy_set_free(struct policy_set *set);

/* Returns what is needed to run the set again: its order, and its files except specs and bundled files. */
cJSON *policy_set_to_json(struct arena *arena, const struct policy_set *set);
/* Reads what policy_set_to_json wrote. The set keeps its version, and gets this program's bundled policies. NULL on
 * failure. */
[[nodiscard]] struct policy_set *policy_set_from_json(const cJSON *json, struct error *err);

/* A set's policies are numbered from 0. The bundled opt-in ones follow, which a workload may name though no flag does.
 * NULL for any other number. */
const char *policy_set_name_at(const struct policy_set *set, int number);

const struct policy_file *policy_set_find(const struct policy_set *set, const char *name);
/* Whether the file name is that of one of the set's policies. */
bool policy_set_asks(const struct policy_set *set, const char *name);
enum policy_role policy_role_of(const char *name);
/* Whether the file name is that of a bundled policy that is in force by default. */
bool policy_is_default(const char *name);
/* The file names of the bundled policies, sorted. */
string_list policy_bundled_names(struct arena *arena);
/* The text of a bundled policy or module, by file name; or NULL. */
const char *policy_bundled_text(const char *name);
