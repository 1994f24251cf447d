#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/embedded.h"
#include "core/base/log.h"
#include "core/base/output.h"
#include "core/base/text.h"
#include "core/cli/commands.h"
#include "core/policy/set.h"
#include "core/spec/spec_engine.h"

#define TEMPLATE_FOLDER "examples/template/"
#define TEMPLATE_NAME "my_policy"

/* The first sentence of the comment that opens a policy. */
static const char *summary_of(struct arena *arena, const char *text)
{
    string_list lines = text_split(arena, text, '\n'), comment = {0};

    for (int i = 0; i < lines.count && text_starts_with(lines.items[i], "-- "); i++)
        vec_add(arena, &comment, lines.items[i] + strlen("-- "));
    char *joined = text_join(arena, &comment, " "), *end = strstr(joined, ". ");
    if (end)
        end[1] = '\0';
    return joined;
}

static enum exit_status list_policies(struct options *options)
{
    struct arena *arena = &options->arena;
    string_list names = policy_bundled_names(arena);
    struct table table = table_new(arena, "POLICY", "DEFAULT", "WHAT IT DOES");
    cJSON *root = json_object(arena), *list = json_ensure_array(arena, root, "policies");

    vec_each (name, &names) {
        const char *summary = summary_of(arena, policy_bundled_text(*name));
        cJSON *entry = json_append(list, json_object(arena));

        table_add(&table, *name, policy_is_default(*name) ? "yes" : "", summary);
        json_put_text(arena, entry, "name", *name);
        json_put_bool(arena, entry, "default", policy_is_default(*name));
        json_put_text(arena, entry, "summary", summary);
    }
    if (options_want_json(options))
        print_json(root);
    else
        table_print(&table, "");
    return EXIT_DONE;
}

static char *without_extension(struct arena *arena, const char *name)
{
    return arena_strndup(arena, name, strlen(name) - (text_ends_with(name, ".lua") ? strlen(".lua") : 0));
}

/* `name` may also be a module or a spec, and may have dashes for underscores, as in --expander. */
static enum exit_status show_policy(struct options *options, const char *name)
{
    struct arena *arena = &options->arena;
    string_list parts = text_split(arena, without_extension(arena, name), '-'), names = policy_bundled_names(arena);
    const char *file_name = arena_printf(arena, "%s.lua", text_join(arena, &parts, "_"));
    const struct embedded_file *file = embedded_find(arena_printf(arena, "policies/%s", file_name));

    if (!file)
        return fail_saying(EXIT_USAGE, "there is no bundled policy \"%s\"%s", name,
                           text_hint(arena, file_name, &names));
    fputs(file->text, stdout);
    return EXIT_DONE;
}

/* Creates any missing parent folders. `mode` is passed to fopen. */
static bool write_file(struct arena *arena, const char *path, const char *mode, const char *text, struct error *err)
{
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/'))
        mkdir(arena_strndup(arena, path, (size_t)(slash - path)), 0777); /* fopen reports any failure */
    FILE *file = fopen(path, mode);
    bool written = file && fputs(text, file) >= 0;

    return (file && fclose(file) == 0 && written) || error_set(err, "%s: %s", path, strerror(errno));
}

static const char *fill_template(struct arena *arena, const char *suffix, const char *name)
{
    const char *text = embedded_find(arena_printf(arena, TEMPLATE_FOLDER TEMPLATE_NAME "%s", suffix))->text;

    return text_replace(arena, text, TEMPLATE_NAME, name);
}

static enum exit_status new_policy(struct options *options, const char *argument)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    static const char *const suffixes[] = {".lua", "_spec.lua"};
    struct arena *arena = &options->arena;
    const char *stem = without_extension(arena, argument), *name = last_segment(stem);
    const char *paths[] = {arena_printf(arena, "%s.lua", stem), arena_printf(arena, "%s_spec.lua", stem)};
    struct error err;

    if (!*name || name[strspn(name, allowed)] || *name == '_' || text_ends_with(name, "_spec") ||
        text_equal(name, "autoscaler"))
        return fail_saying(
            EXIT_USAGE,
            "\"%s\" cannot name a policy: use letters, digits, _ and -; _NAME is a module, NAME_spec is a spec, "
            "and autoscaler is the library",
            name);
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (lstat(paths[i], &(struct stat){0}) == 0)
            return fail_saying(EXIT_FAILED, "%s exists, and is left as it is", paths[i]);
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (!write_file(arena, paths[i], "wx", fill_template(arena, suffixes[i], name), &err))
            return fail_with(EXIT_FAILED, &err);
    if (policy_bundled_text(arena_printf(arena, "%s.lua", name)))
        log_warning("%s.lua will take the place of the bundled policy of that name", name);
    print_line("Wrote %s and %s. Next: autoscaler test %s", paths[0], paths[1], paths[1]);
    return EXIT_DONE;
}

static enum exit_status write_library(struct options *options, const char *folder)
{
    struct arena *arena = &options->arena;
    struct error err;

    for (const struct embedded_file *file = embedded_files; file->path; file++) {
        const char *name = strchr(file->path, '/') + 1, *path = NULL;

        if (text_starts_with(file->path, "lua/"))
            path = arena_printf(arena, "%s/%s", folder, name);
        else if (text_starts_with(file->path, "policies/") && policy_role_of(name) <= ROLE_MODULE)
            path = arena_printf(arena, "%s/autoscaler/bundled/%s", folder, name);
        if (path && !write_file(arena, path, "w", file->text, &err))
            return fail_with(EXIT_FAILED, &err);
    }
    print_line("busted --lpath='./?.lua;%s/?.lua;%s/?/init.lua;%s/autoscaler/bundled/?.lua' .", folder, folder, folder);
    return EXIT_DONE;
}

enum exit_status command_policy(struct options *options)
{
    const char *verb = options->words.count > 1 ? options->words.items[1] : "";
    const char *argument = options->words.count > 2 ? options->words.items[2] : NULL;

    if (text_equal(verb, "list") && !argument)
        return list_policies(options);
    if (text_equal(verb, "show") && argument)
        return show_policy(options, argument);
    if (text_equal(verb, "new") && argument)
        return new_policy(options, argument);
    if (text_equal(verb, "library") && !text_empty(argument))
        return write_library(options, argument);
    if (text_equal(verb, "call") && argument)
        return library_call(options, argument);
    return fail_saying(EXIT_USAGE, "usage: autoscaler policy %s", command_find("policy")->usage);
}
