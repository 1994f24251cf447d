#include "core/policy/set.h"

#include <string.h>
#include <unistd.h>

#include "core/base/embedded.h"
#include "core/base/input.h"
#include "core/base/text.h"

#define BUNDLED_FOLDER "policies/"
#define PARAMS_SUFFIX ".params.yaml"

static const char *const default_names[] = {"least_waste.lua", "utilization.lua", "drain_rules.lua",
                                            "hpa.lua",         "vpa.lua",         NULL};

static const char *const policies_enabled_by_params[] = {"replace.lua", "headroom.lua", "rotation.lua",
                                                         NODE_BUDGETS_POLICY, NULL};
static const char *const policies_on_request[] = {"schedule.lua", "thresholds.lua", "queue_drain.lua", "forecast.lua",
                                                  NODE_BUDGETS_POLICY};

const char *policy_set_name_at(const struct policy_set *set, int number)
{
    if (number < 0 || number >= set->policies.count + (int)COUNT_OF(policies_on_request))
        return NULL;
    return number < set->policies.count ? set->policies.items[number]->name
                                        : policies_on_request[number - set->policies.count];
}

enum policy_role policy_role_of(const char *name)
{
    if (text_ends_with(name, PARAMS_SUFFIX))
        return ROLE_PARAMS;
    if (!text_ends_with(name, ".lua"))
        return ROLE_NONE;
    if (text_ends_with(name, "_spec.lua"))
        return ROLE_SPEC;
    return *name == '_' ? ROLE_MODULE : ROLE_POLICY;
}

bool policy_is_default(const char *name)
{
    return text_among(name, default_names);
}

static const char *bundled_name(const struct embedded_file *file)
{
    return text_starts_with(file->path, BUNDLED_FOLDER) ? file->path + strlen(BUNDLED_FOLDER) : NULL;
}

string_list policy_bundled_names(struct arena *arena)
{
    string_list names = {0};

    for (const struct embedded_file *file = embedded_files; file->path; file++)
        if (policy_role_of(bundled_name(file)) == ROLE_POLICY)
            vec_add(arena, &names, bundled_name(file));
    vec_sort(&names, compare_leading_strings);
    return names;
}

const char *policy_bundled_text(const char *name)
{
    for (const struct embedded_file *file = embedded_files; file->path; file++)
        if (text_equal(bundled_name(file), name) && policy_role_of(name) <= ROLE_MODULE)
            return file->text;
    return NULL;
}

const struct policy_file *policy_set_find(const struct policy_set *set, const char *name)
{
    vec_each (file, &set->files)
        if (text_equal((*file)->name, name))
            return *file;
    return NULL;
}

bool policy_set_asks(const struct policy_set *set, const char *name)
{
    return vec_any(file, &set->policies, text_equal((*file)->name, name));
}

/* Refuses a name that nearly marks a policy or its params, such as cap.LUA or cap.params.yml. Ignoring such a file
 * would silently drop a safeguard or its settings. */
static bool check_name(const char *name, struct error *err)
{
    if (policy_role_of(name) != ROLE_NONE)
        return true;
    if (input_has_extension(name, ".lua") || input_has_extension(name, ".lua.txt"))
        return error_set(err, "%s: rename it to end in .lua, in lower case", name);
    if (input_has_extension(name, PARAMS_SUFFIX) || input_has_extension(name, ".params.yml"))
        return error_set(err, "%s: rename it to end in " PARAMS_SUFFIX ", in lower case", name);
    return true;
}

/* Drops a byte order mark and turns CRLF into LF, so that a set's version does not depend on where it was saved. */
static const char *with_plain_line_ends(struct arena *arena, const char *text)
{
    char *plain = arena_alloc(arena, strlen(text) + 1), *end = plain;

    for (text += text_starts_with(text, "\uFEFF") ? strlen("\uFEFF") : 0; *text; text++)
        if (text[0] != '\r' || text[1] != '\n')
            *end++ = *text;
    return plain;
}

/* Adds a copy of the file, unless an earlier source gave a file of that name. */
static void add_file(struct policy_set *set, const char *name, const char *text, const char *origin,
                     enum policy_role role)
{
    if (policy_set_find(set, name))
        return;
    struct policy_file *file = arena_new(&set->arena, struct policy_file);
    *file = (struct policy_file){arena_strdup(&set->arena, name), with_plain_line_ends(&set->arena, text), origin, role,
                                 NULL};
    vec_add(&set->arena, &set->files, file);
}

static void stamp(const struct policy_sources *sources, const char *path)
{
    if (sources->stamps)
        file_stamps_add(sources->stamp_arena, sources->stamps, path);
}

static bool add_from_disk(struct policy_set *set, const struct policy_sources *sources, const char *path,
                          const char *name, enum policy_role role, struct error *err)
{
    stamp(sources, path);
    const char *text = input_load_text(&set->arena, path, POLICY_MAX_BYTES, err);

    if (text)
        add_file(set, name, text, arena_strdup(&set->arena, path + (text_starts_with(path, "./") ? 2 : 0)), role);
    return text != NULL;
}

static const char *with_suffix(struct arena *arena, const char *name, const char *suffix)
{
    size_t stem = strlen(name) - (input_has_extension(name, ".lua") ? strlen(".lua") : 0);
    return arena_printf(arena, "%.*s%s", (int)stem, name, suffix);
}

/* Adds a folder's files; or, given `only_for`, just those that go with that policy. `prefix` is "" or ends in /. */
static bool add_folder(struct policy_set *set, const struct policy_sources *sources, const char *prefix,
                       const char *only_for, string_list *mentioned, struct error *err)
{
    struct arena *arena = &set->arena;
    string_list names;

    stamp(sources, *prefix ? prefix : ".");
    if (!input_list_folder(arena, *prefix ? prefix : ".", &names, err))
        return false;
    vec_each (name, &names) {
        enum policy_role role = policy_role_of(*name);
        bool wanted =
            !only_for || role == ROLE_MODULE ||
            text_is_any(*name, with_suffix(arena, only_for, "_spec.lua"), with_suffix(arena, only_for, PARAMS_SUFFIX));

        if (!only_for && !check_name(*name, err))
            return false;
        if (role == ROLE_NONE || !wanted)
            continue;
        if (!add_from_disk(set, sources, arena_printf(arena, "%s%s", prefix, *name), *name, role, err))
            return false;
        if (role == ROLE_POLICY)
            vec_add(arena, mentioned, *name);
    }
    return true;
}

static bool add_path(struct policy_set *set, const struct policy_sources *sources, const char *path,
                     string_list *mentioned, bool *missing, struct error *err)
{
    struct arena *arena = &set->arena;
    const char *slash = strrchr(path, '/'), *name = with_suffix(arena, last_segment(path), ".lua");
    bool on_disk = !sources->without_disk;

    stamp(sources, path);
    if (on_disk && input_is_folder(path))
        return add_folder(set, sources, text_ends_with(path, "/") ? path : arena_printf(arena, "%s/", path), NULL,
                          mentioned, err);
    if (on_disk && policy_role_of(path) == ROLE_PARAMS && access(path, F_OK) == 0)
        return add_from_disk(set, sources, path, last_segment(path), ROLE_PARAMS, err);
    vec_add(arena, mentioned, name);
    if (policy_role_of(name) != ROLE_POLICY) {
        *missing = true;
        return error_set(err, "%s: that name marks a %s, not a policy", path, *name == '_' ? "module" : "spec");
    }
    if (on_disk && access(path, F_OK) == 0)
        return add_from_disk(set, sources, path, name, ROLE_POLICY, err) &&
               add_folder(set, sources, arena_strndup(arena, path, slash ? (size_t)(slash + 1 - path) : 0), name,
                          mentioned, err);
    if (!slash && (policy_set_find(set, name) || policy_bundled_text(name)))
        return true;

    string_list bundled = policy_bundled_names(arena);
    *missing = true;
    return error_set(err, "%s: no such file, folder or bundled policy (the nearest bundled one is %s)", path,
                     text_nearest(name, &bundled));
}

/* Appends the named policy to the order of asking, unless it is there already. */
static void ask(struct policy_set *set, const char *name)
{
    const char *bundled = policy_bundled_text(name);

    if (bundled)
        add_file(set, name, bundled, "bundled", ROLE_POLICY);
    const struct policy_file *file = policy_set_find(set, name);
    if (file && !policy_set_asks(set, name))
        vec_add(&set->arena, &set->policies, file);
}

static bool attach_params(struct policy_set *set, const struct policy_file *params, struct error *err)
{
    int stem = (int)(strlen(params->name) - strlen(PARAMS_SUFFIX));
    struct policy_file *policy =
        (struct policy_file *)policy_set_find(set, arena_printf(&set->arena, "%.*s.lua", stem, params->name));
    const cJSON *value = input_parse(&set->arena, params->text, err);

    if (!policy)
        return error_set(err, "%s: there is no policy %.*s.lua to give these to", params->name, stem, params->name);
    if (!value)
        return error_prefix(err, "%s", params->name);
    if (!cJSON_IsObject(value) && !cJSON_IsNull(value))
        return error_set(err, "%s: line %d: expected a mapping of names to values", params->name, value->valueint);
    policy->params = cJSON_IsObject(value) ? json_to_text(&set->arena, value) : NULL;
    return true;
}

static int compare_files(const void *left, const void *right)
{
    return strcmp((*(struct policy_file *const *)left)->name, (*(struct policy_file *const *)right)->name);
}

static bool attach_all_params(struct policy_set *set, struct error *err)
{
    vec_sort(&set->files, compare_files);
    vec_each (file, &set->files)
        if ((*file)->role == ROLE_PARAMS && !attach_params(set, *file, err))
            return false;
    return true;
}

static void set_version(struct policy_set *set)
{
    SCOPED(buffer) all = {0};

    vec_each (policy, &set->policies)
        json_print_string(&all, (*policy)->name);
    vec_each (file, &set->files) {
        json_print_string(&all, (*file)->name);
        json_print_string(&all, (*file)->text);
    }
    set->version = digest_format(&set->arena, digest_of(buffer_text(&all), all.length), 10);
}

static bool gather(struct policy_set *set, const struct policy_sources *sources, bool *missing, struct error *err)
{
    const struct labels *data = sources->config_map;
    string_list mentioned = {0};

    for (int i = 0; data && i < data->count; i++) {
        const struct label *entry = &data->items[i];

        if (!check_name(entry->key, err))
            return false;
        if (policy_role_of(entry->key) == ROLE_NONE)
            continue;
        if (strlen(entry->value) > POLICY_MAX_BYTES)
            return error_set(err, "%s: larger than the limit of %d KiB", entry->key, POLICY_MAX_BYTES >> 10);
        add_file(set, entry->key, entry->value, "ConfigMap", policy_role_of(entry->key));
    }
    vec_each (path, &sources->paths)
        if (!add_path(set, sources, *path, &mentioned, missing, err))
            return false;
    vec_each (expander, &sources->expanders)
        vec_add(&set->arena, &mentioned,
                arena_printf(&set->arena, "%s.lua", text_replace(&set->arena, *expander, "-", "_")));
    for (const char *const *name = default_names; *name && !sources->without_defaults; name++)
        vec_add(&set->arena, &mentioned, *name);
    if (sources->replacing)
        vec_add(&set->arena, &mentioned, "replace.lua");
    for (const char *const *name = policies_enabled_by_params; *name; name++)
        if (policy_set_find(set, with_suffix(&set->arena, *name, PARAMS_SUFFIX)))
            vec_add(&set->arena, &mentioned, *name);

    for (int i = 0; data && i < data->count; i++)
        if (policy_role_of(data->items[i].key) == ROLE_POLICY && !string_list_has(&mentioned, data->items[i].key))
            ask(set, data->items[i].key);
    vec_each (name, &mentioned)
        ask(set, *name);

    if (!attach_all_params(set, err))
        return false;
    set_version(set);
    return true;
}

struct policy_set *policy_set_gather(const struct policy_sources *sources, bool *missing, struct error *err)
{
    struct policy_set *set = mem_zeroed(sizeof *set);
    bool unwanted;

    missing = missing ? missing : &unwanted;
    *missing = false;
    if (gather(set, sources, missing, err))
        return set;
    policy_set_free(set);
    return NULL;
}

void policy_set_free(struct policy_set *set)
{
    if (set)
        arena_free(&set->arena);
    free(set);
}

cJSON *policy_set_to_json(struct arena *arena, const struct policy_set *set)
{
    cJSON *json = json_object(arena);

    json_put_text(arena, json, "version", set->version);
    cJSON *order = json_ensure_array(arena, json, "order"), *files = json_ensure_object(arena, json, "files");
    vec_each (policy, &set->policies)
        json_append(order, json_from_text(arena, (*policy)->name));
    vec_each (file, &set->files)
        if ((*file)->role != ROLE_SPEC && !text_equal((*file)->origin, "bundled"))
            json_set(arena, files, (*file)->name, json_from_text(arena, (*file)->text));
    return json;
}

static bool restore(struct policy_set *set, const cJSON *json, struct error *err)
{
    set->version = arena_strdup(&set->arena, json_text(json, "version"));
    if (!set->version || !cJSON_IsArray(json_at(json, "order")) || !cJSON_IsObject(json_at(json, "files")))
        return error_set(err, "set: expected version, order and files");
    json_each (file, json_at(json, "files")) {
        if (!cJSON_IsString(file))
            return error_set(err, "set.files: %s: expected text", file->string);
        add_file(set, file->string, file->valuestring, "stored", policy_role_of(file->string));
    }
    json_each (name, json_at(json, "order")) {
        if (policy_role_of(cJSON_GetStringValue(name)) != ROLE_POLICY ||
            !(policy_set_find(set, name->valuestring) || policy_bundled_text(name->valuestring)))
            return error_set(err, "set.order: %s is neither stored nor bundled", json_to_text(&set->arena, name));
        ask(set, name->valuestring);
    }
    return attach_all_params(set, err);
}

struct policy_set *policy_set_from_json(const cJSON *json, struct error *err)
{
    struct policy_set *set = mem_zeroed(sizeof *set);

    if (restore(set, json, err))
        return set;
    policy_set_free(set);
    return NULL;
}
