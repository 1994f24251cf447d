#include "core/policy/regressions.h"

#include <ctype.h>

#include "core/base/text.h"
#include "core/policy/inputs.h"

static bool has_modules_of(const struct policy_set *set, const struct policy_set *other)
{
    vec_each (module, &other->files) {
        const struct policy_file *own = policy_set_find(set, (*module)->name);
        if ((*module)->role == ROLE_MODULE && (!own || !text_equal(own->text, (*module)->text)))
            return false;
    }
    return true;
}

/* A policy that is in neither set is a bundled one that a workload has named. */
static bool is_unchanged(const struct policy_set *edited, const struct policy_set *before, const char *policy)
{
    const struct policy_file *now = policy_set_find(edited, policy), *then = policy_set_find(before, policy);
    bool same_file =
        now && then ? text_equal(now->text, then->text) && text_equal(now->params, then->params) : now == then;

    return same_file && has_modules_of(edited, before) && has_modules_of(before, edited);
}

/* Steps over one character, or over the ":12" of "cap.lua:12". */
static const char *next_character(const char *text)
{
    if (*text++ == ':')
        while (isdigit((unsigned char)*text))
            text++;
    return text;
}

static bool equal_but_for_lines(const char *left, const char *right)
{
    for (; *left && *left == *right; right = next_character(right))
        left = next_character(left);
    return *left == *right;
}

static bool is_among(const struct policy_error *error, const policy_error_list *errors)
{
    return vec_any(other, errors,
                   other->hook == error->hook && text_equal(other->policy, error->policy) &&
                       equal_but_for_lines(other->message, error->message));
}

const struct policy_error *find_regression(const struct policy_set *edited, const policy_error_list *errors,
                                           const struct policy_set *before, const policy_error_list *errors_before)
{
    return vec_find(error, errors,
                    !inputs_caused(error) && !is_unchanged(edited, before, error->policy) &&
                        !(errors_before && is_among(error, errors_before)));
}
