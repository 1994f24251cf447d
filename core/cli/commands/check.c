/* Checks policies as a reload does: they must load, pass their specs, and complete a decision without errors.
 * Unlike a reload, it also refuses the mistakes that lint.h and strict.h find. */
#include "core/base/embedded.h"
#include "core/base/log.h"
#include "core/base/output.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cli/commands.h"
#include "core/cluster/files/loader.h"
#include "core/policy/inputs.h"
#include "core/policy/strict.h"
#include "core/source/connection.h"
#include "core/source/single_decision.h"
#include "core/spec/lint.h"
#include "core/spec/specs.h"

/* This sample has pending pods and spare nodes, so that the hooks get called. */
#define SAMPLE_PATH "examples/shop.yaml"

static enum exit_status open_sample(struct source *source, struct options *options)
{
    SCOPED(loader) loader = {.cluster = &source->cluster};
    struct error err;
    bool ok =
        loader_read_text(&loader, SAMPLE_PATH, embedded_find(SAMPLE_PATH)->text, &err) && loader_finish(&loader, &err);

    options->settings.gpu_labels = gpu_labels_of(&options->arena, NULL);
    source->now = options_now(options, clock_wall());
    return ok ? EXIT_DONE : fail_with(EXIT_USAGE, &err);
}

static void print_success(struct options *options, const struct plan *plan, const struct policy_set *set)
{
    struct arena *arena = &options->arena;
    struct table table = table_new(arena, "POLICY", "FROM", "HOOKS");
    cJSON *root = json_object(arena), *listed = json_ensure_array(arena, root, "policies");
    int specs = 0;

    vec_each (policy, &plan->policies.policies) {
        cJSON *entry = json_append(listed, json_object(arena));
        string_list hooks = {0};

        for (enum hook hook = 0; hook < HOOK_COUNT; hook++)
            if (policy->hooks & 1U << hook)
                vec_add(arena, &hooks, hook_names[hook]);
        json_put_text(arena, entry, "name", policy->name);
        json_put_text(arena, entry, "from", policy->origin);
        json_put(arena, entry, "hooks", json_from_texts(arena, &hooks));
        table_add(&table, policy->name, policy->origin, text_join(arena, &hooks, ", "));
    }
    vec_each (file, &set->files)
        specs += (*file)->role == ROLE_SPEC;
    json_put_number(arena, root, "specFiles", specs);
    json_put_text(arena, root, "policyVersion", set->version);
    if (options_want_json(options)) {
        print_json(root);
        return;
    }
    table_print(&table, "");
    print_line("ok: version %s loads, passes %d spec file%s, and gets through a decision on %s.", set->version, specs,
               text_plural(specs), options->files.count ? "the given cluster" : "a sample cluster");
}

/* The next three functions log each fault that they find, and return true if there is none. */

static bool passes_lint(struct arena *arena, const struct policy_set *set)
{
    string_list mistakes = {0};

    vec_each (policy, &set->policies)
        lint_policy(arena, set, *policy, &mistakes);
    vec_each (mistake, &mistakes)
        log_error("%s", *mistake);
    return !mistakes.count;
}

/* Does not repeat the errors of `earlier`, which may be NULL. */
static bool has_no_errors(const struct plan *plan, const struct plan *earlier)
{
    bool passed = true;

    vec_each (error, &plan->policies.errors) {
        bool is_new = !earlier || !vec_any(old, &earlier->policies.errors, text_equal(old->message, error->message));

        passed &= inputs_caused(error);
        if (is_new && inputs_caused(error))
            log_warning("%s (so %s is not fully checked)", error->message, hook_names[error->hook]);
        else if (is_new)
            log_error("%s (in %s)", error->message, hook_names[error->hook]);
    }
    return passed;
}

/* Watching the views slows a hook down. The first decision has held the hooks to the real limits, so this one can be
 * generous. */
static bool passes_strict_decision(const struct options *options, const struct source *source, string_list paths,
                                   const struct plan *first)
{
    enum { SLOWDOWN = 20, MEMORY_GROWTH = 2 };
    struct settings settings = options->settings;
    SCOPED(single_decision) decision = {.is_trial = true};
    struct error err;

    if (!first->policies.errors.count) { /* or else an endless loop would take that much longer to report */
        settings.policy_timeout *= SLOWDOWN;
        settings.policy_memory *= MEMORY_GROWTH;
    }
    bool decided = single_decision_make(source, &settings, paths, &decision, &err) == EXIT_DONE;
    if (!decided)
        log_error("%s", err.message);
    return decided && has_no_errors(decision.plan, first);
}

static enum exit_status check(struct options *options, const struct source *source, string_list paths)
{
    SCOPED(single_decision) decision = {.is_trial = true};
    enum exit_status status = source_decide(source, options, paths, &decision);

    if (!decision.policies)
        return status;
    strict_enable();
    /* A hook that is a global may be why the policy did not load, so this runs either way. */
    if (!passes_lint(&options->arena, decision.policies))
        return EXIT_FAILED;
    if (status != EXIT_DONE)
        return status;

    const char *failure = specs_check_set(&options->arena, decision.policies, &options->settings);
    if (failure)
        return fail_saying(EXIT_FAILED, "%s", failure);
    /* A misspelt field often makes a hook raise, and strict mode then says why, so both are reported. */
    bool passed = has_no_errors(decision.plan, NULL);
    if (!passes_strict_decision(options, source, paths, decision.plan) || !passed)
        return EXIT_FAILED;
    print_success(options, decision.plan, decision.policies);
    return EXIT_DONE;
}

enum exit_status command_check(struct options *options)
{
    SCOPED(source) source = {0};
    string_list paths = {0};

    for (int i = 1; i < options->words.count; i++)
        vec_add(&options->arena, &paths, options->words.items[i]);
    vec_each (path, &options->settings.policies)
        vec_add(&options->arena, &paths, *path);
    if (!paths.count && !options->files.count)
        return fail_saying(
            EXIT_USAGE,
            "name a policy file, a folder or a bundled policy; or, with -f, a file that holds their ConfigMap");
    enum exit_status status = options->files.count ? source_open(&source, options) : open_sample(&source, options);
    return status == EXIT_DONE ? check(options, &source, paths) : status;
}
