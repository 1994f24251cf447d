/* Runs the specs of policies with the embedded busted. Specs are code from the same hands as policies, so these
 * functions must be called in a child (core/policy/child.h), and passing a limit ends it with the place in its
 * last_words. Each spec file gets --policy-timeout and --policy-memory. */
#pragma once

#include "core/cli/specs/spec_coverage.h"
#include "core/cluster/settings.h"

/* Runs every spec of the set, reading and printing nothing. Returns NULL if all pass or there are none; else the
 * first failure, as one line in `out` that starts with "file.lua:LINE: ". */
const char *specs_run_for_set(const struct policy_set *set, const struct settings *settings, struct arena *out);

/* The one for a parent: it does that in a child, and waits. The failure is in `arena`. */
const char *specs_check_set(struct arena *arena, const struct policy_set *set, const struct settings *settings);

enum test_outcome { TEST_PASSED, TEST_FAILED, TEST_SKIPPED };

struct test_result {
    enum test_outcome outcome;
    const char *name;
    const char *message; /* a failure's starts with "file.lua:LINE: ", and may have many lines */
    double seconds;
};

/* One spec file's run. What it has gathered stays readable if the child dies. */
struct spec_run {
    const struct policy_set *set;
    const struct policy_file *spec;
    const struct settings *settings;
    string_list filters; /* Lua patterns; if there are any, a test runs only if one is found in its name */
    const char *folder;  /* where snapshots are read from; NULL in a reload, which is silent and stops at a failure */
    bool wants_coverage;

    VEC(struct test_result) results;
    const char *running; /* the name of a test that has started and not ended */
    coverage_list coverage;
};

/* Fills in the second half of `run`, in `out`. */
void spec_run_file(struct spec_run *run, struct arena *out);
