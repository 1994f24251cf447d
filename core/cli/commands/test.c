/* Each spec file runs in a child of its own, so one that hangs or crashes is a failed test and the rest still run. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/input.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/cli/commands.h"
#include "core/policy/child.h"
#include "core/policy/strict.h"
#include "core/spec/lint.h"
#include "core/spec/spec_report.h"

/* What the command's paths lead to. */
struct spec_search {
    string_list specs;
    string_list sources;    /* the policies and modules in the folders, for --min-coverage */
    file_stamp_list stamps; /* for --watch */
};

static bool is_link(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

static void add_path(struct arena *arena, string_list *paths, const char *path)
{
    path += text_starts_with(path, "./") ? 2 : 0;
    string_list_add_once(arena, paths, path);
}

/* Links to folders are left alone, as they may lead in a circle. */
static bool search_folder(struct arena *arena, const char *folder, struct spec_search *search, struct error *err)
{
    string_list names;

    file_stamps_add(arena, &search->stamps, folder);
    if (!input_list_folder(arena, folder, &names, err))
        return false;
    vec_each (name, &names) {
        const char *path = arena_printf(arena, "%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", *name);

        if (input_has_extension(*name, ".yaml") || input_has_extension(*name, ".json")) /* a scene's `files` */
            file_stamps_add(arena, &search->stamps, path);
        if (!input_is_folder(path) && policy_role_of(*name) <= ROLE_MODULE)
            add_path(arena, &search->sources, path);
        if (!input_is_folder(path) && policy_role_of(*name) == ROLE_SPEC)
            add_path(arena, &search->specs, path);
        else if (input_is_folder(path) && !is_link(path) && !search_folder(arena, path, search, err))
            return false;
    }
    return true;
}

/* A policy stands for the spec beside it. */
static bool find_specs(struct arena *arena, const char *path, struct spec_search *search, struct error *err)
{
    file_stamps_add(arena, &search->stamps, path);
    if (access(path, R_OK) != 0)
        return error_set(err, "%s: %s", path, strerror(errno));
    if (input_is_folder(path))
        return search_folder(arena, path, search, err);
    if (text_ends_with(path, ".lua") && policy_role_of(path) != ROLE_SPEC)
        path = arena_printf(arena, "%.*s_spec.lua", (int)(strlen(path) - strlen(".lua")), path);
    if (policy_role_of(path) == ROLE_SPEC && access(path, F_OK) == 0)
        add_path(arena, &search->specs, path);
    return true;
}

static void *run_in_child(void *request, struct arena *out)
{
    struct spec_run *run = arena_copy(out, request, sizeof *run);

    child_own_page->result = run; /* already, in case the child dies */
    spec_run_file(run, out);
    return run;
}

/* Lua knows a file by its bare name, and an editor by its path. */
static const char *with_path(struct arena *arena, const struct policy_set *set, const char *message)
{
    size_t length = strcspn(message, ":");
    const struct policy_file *file = set ? policy_set_find(set, arena_strndup(arena, message, length)) : NULL;

    if (!file || text_equal(file->origin, "bundled"))
        return arena_strdup(arena, message);
    return arena_printf(arena, "%s%s", file->origin, message + length);
}

static void add_result(struct arena *arena, struct spec_report *report, const struct policy_set *set,
                       struct test_result result)
{
    result.name = arena_strdup(arena, result.name);
    result.message = with_path(arena, set, result.message);
    vec_add(arena, &vec_last(&report->files)->results, result);
    report->counts[result.outcome]++;
}

static void add_failure(struct arena *arena, struct spec_report *report, const struct policy_set *set, const char *name,
                        const char *message)
{
    add_result(arena, report, set, (struct test_result){TEST_FAILED, name, message, 0});
}

static void run_and_collect(struct arena *arena, struct spec_report *report, struct spec_run *request)
{
    SCOPED(child) child = {0};

    /* A spec may name files of manifests for its cluster. */
    if (!child_start(&child, MAY_FORK | MAY_READ_FILES, run_in_child, request)) {
        add_failure(arena, report, NULL, request->spec->name,
                    arena_printf(arena, "cannot start a process for it: %s", strerror(errno)));
        return;
    }
    child_wait(&child, INFINITY);
    const struct spec_run *run = child.page->result ? child.page->result : request;
    vec_each (result, &run->results)
        add_result(arena, report, run->set, *result);
    if (!child.page->finished)
        add_failure(arena, report, run->set, run->running ? run->running : run->spec->name,
                    text_or(child.page->last_words, "its process was killed"));
    coverage_merge(arena, &report->coverage, &run->coverage);
}

/* Adds a failure for each mistake in the policy or module that the spec is named after, and in the policies that it
 * names in quotes. */
static void lint_subjects(struct arena *arena, struct spec_report *report, const struct spec_run *run)
{
    string_list mistakes = {0};
    int reported = 0;

    vec_each_value (const struct policy_file, file, &run->set->files) {
        if (file->role > ROLE_MODULE)
            continue;
        const char *stem = arena_strndup(arena, file->name, strlen(file->name) - strlen(".lua"));
        bool is_named = strstr(run->spec->text, arena_printf(arena, "\"%s\"", stem)) ||
                        strstr(run->spec->text, arena_printf(arena, "'%s'", stem));
        if (!text_equal(run->spec->name, arena_printf(arena, "%s_spec.lua", stem)) &&
            !(is_named && file->role == ROLE_POLICY))
            continue;
        lint_policy(arena, run->set, file, &mistakes);
        while (reported < mistakes.count)
            add_failure(arena, report, run->set, file->name, mistakes.items[reported++]);
    }
}

/* A spec can require what is beside it, what --policy names, and what is bundled. */
static void run_spec(struct arena *arena, const struct options *options, struct spec_report *report, const char *path,
                     file_stamp_list *stamps)
{
    const char *name = last_segment(path),
               *folder = name > path ? arena_strndup(arena, path, (size_t)(name - path)) : ".";
    struct policy_sources sources = {.expanders = options->settings.expanders,
                                     .replacing = options->settings.replace_nodes,
                                     .stamps = stamps,
                                     .stamp_arena = arena};
    struct error err;

    vec_add(arena, &report->files, (struct spec_file_report){.path = path});
    vec_add(arena, &sources.paths, folder);
    vec_each (policy, &options->settings.policies)
        vec_add(arena, &sources.paths, *policy);
    struct policy_set *set = policy_set_gather(&sources, NULL, &err);
    struct spec_run request = {.set = set,
                               .spec = set ? policy_set_find(set, name) : NULL,
                               .settings = &options->settings,
                               .filters = options->filters,
                               .folder = folder,
                               .wants_coverage = options->coverage || options->min_coverage > 0};
    if (request.spec) {
        lint_subjects(arena, report, &request);
        run_and_collect(arena, report, &request);
    } else {
        add_failure(arena, report, NULL, name, set ? "a spec's name cannot start with a dot" : err.message);
    }
    policy_set_free(set);
}

/* Adds a failure for each file that is below the threshold. One that no test loaded has run none of its lines. */
static void hold_to_coverage(struct arena *arena, struct spec_report *report, const struct spec_search *search,
                             double least)
{
    string_list measured = {0}, failures = {0};

    vec_each (coverage, &report->coverage) {
        struct coverage_summary summary = coverage_summarize(arena, coverage);

        add_path(arena, &measured, coverage->file->origin);
        if (100.0 * summary.reached < least * summary.executable)
            vec_add(arena, &failures,
                    arena_printf(arena, "%s: the tests run %d%% of its lines", coverage->file->origin,
                                 100 * summary.reached / summary.executable));
    }
    vec_each (path, &search->sources)
        if (!string_list_has(&measured, *path))
            vec_add(arena, &failures, arena_printf(arena, "%s: no test loads it", *path));
    if (failures.count)
        vec_add(arena, &report->files, (struct spec_file_report){.path = "coverage"});
    vec_each (failure, &failures)
        add_failure(arena, report, NULL, arena_printf(arena, "--min-coverage=%g", least), *failure);
}

static enum exit_status run_tests(struct arena *arena, const struct options *options, struct spec_search *search)
{
    struct spec_report report = {0};
    string_list paths = {options->words.items + 1, options->words.count - 1, 0};
    struct error err;

    if (!paths.count)
        paths = text_split(arena, ".", ' ');
    vec_each (path, &paths)
        if (!find_specs(arena, *path, search, &err))
            return fail_with(EXIT_USAGE, &err);
    if (!search->specs.count)
        return fail_saying(EXIT_FAILED,
                           "found no *_spec.lua file for %s; `autoscaler policy new NAME` makes a policy with one",
                           text_join(arena, &paths, ", "));
    vec_each (spec, &search->specs)
        run_spec(arena, options, &report, *spec, &search->stamps);
    if (options->min_coverage > 0)
        hold_to_coverage(arena, &report, search, options->min_coverage);
    spec_report_print(arena, &report, options->output);
    if (!report.counts[TEST_PASSED] && !report.counts[TEST_FAILED] && !report.counts[TEST_SKIPPED])
        return fail_saying(EXIT_FAILED, options->filters.count
                                            ? "no test matches --filter, which is a Lua pattern: write - as %%-"
                                            : "the specs hold no test");
    return report.counts[TEST_FAILED] ? EXIT_FAILED : EXIT_DONE;
}

static void wait_for_change(const file_stamp_list *stamps)
{
    enum { POLL_MICROSECONDS = 200000 };

    fflush(stdout);
    log_info("waiting for a file to change; Ctrl-C ends");
    while (!file_stamps_changed(stamps))
        usleep(POLL_MICROSECONDS);
    usleep(POLL_MICROSECONDS); /* an editor may save in several steps */
}

enum exit_status command_test(struct options *options)
{
    strict_enable();
    for (bool is_first = true;; is_first = false) {
        SCOPED(arena) arena = {0};
        struct spec_search search = {0};
        enum exit_status status = run_tests(&arena, options, &search);
        bool again = options->watch && !(is_first && status == EXIT_USAGE);

        if (!again)
            return status;
        wait_for_change(&search.stamps);
    }
}
