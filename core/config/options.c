/* pflag's syntax: --name=value or --name value, a bare boolean is true, and _ in a name counts as -. */
#include "core/config/options.h"

#include <math.h>
#include <string.h>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/config/feature_gates.h"
#include "core/config/flag_values.h"
#include "core/config/scheduler_config.h"

struct flag_parser {
    struct options *options;
    union flag_value *spare; /* by table index: for flags that have no field */
    char *const *arguments;
    int count, next;
};

static char *replace_all(struct arena *arena, const char *text, size_t length, char from, char to)
{
    char *copy = arena_strndup(arena, text, length);

    for (char *found = copy; (found = strchr(found, from));)
        *found = to;
    return copy;
}

static const struct flag *find_flag(const char *name)
{
    return vec_find(flag, &flag_table, text_equal(flag->name, name));
}

static void *place_of(const struct flag_parser *parser, const struct flag *flag)
{
    return flag->offset >= 0 ? (char *)parser->options + flag->offset : (char *)&parser->spare[flag - flag_table.items];
}

static bool report_unknown(struct arena *arena, const char *written, const char *name, struct error *err)
{
    string_list names = {0};

    vec_each (flag, &flag_table)
        if (flag->name)
            vec_add(arena, &names, flag->name);
    return error_set(err, "unknown flag %.*s; did you mean --%s?", (int)strcspn(written, "="), written,
                     text_nearest(name, &names));
}

/* Finds the flag that an argument names, and the value attached to it, if any. */
static const struct flag *read_name_and_value(struct arena *arena, const char *argument, const char **value,
                                              struct error *err)
{
    static const char *const short_names[128] = {
        ['f'] = "filename", ['o'] = "output", ['v'] = "v", ['h'] = "help", ['n'] = "n"};
    bool is_long = argument[1] == '-';
    const char *start = argument + 1 + is_long, *equals = strchrnul(start, '=');
    const char *name = replace_all(arena, start, (size_t)(equals - start), '_', '-');
    const char *short_name = is_long ? NULL : short_names[*start & 0x7F];

    *value = *equals ? equals + 1 : NULL;
    if (is_long && find_flag(name))
        return find_flag(name);
    if (short_name && (!name[1] || !find_flag(name))) {
        if (name[1])
            *value = start + 1;
        return find_flag(short_name);
    }
    report_unknown(arena, argument, name, err);
    return NULL;
}

const struct flag *options_find_flag(const char *word)
{
    SCOPED(arena) scratch = {0};
    const char *value = NULL;
    const struct flag *flag =
        word[0] == '-' && word[1] ? read_name_and_value(&scratch, word, &value, IGNORE_ERROR) : NULL;

    return value ? NULL : flag;
}

static bool take_flag(struct flag_parser *parser, const char *argument, struct error *err)
{
    struct options *options = parser->options;
    const char *value, *following = parser->next < parser->count ? parser->arguments[parser->next] : NULL;
    const struct flag *flag = read_name_and_value(&options->arena, argument, &value, err);

    if (!flag)
        return false;
    if (!value && flag->type == FLAG_BOOL) {
        if (text_is_any(following, "true", "false", "True", "False", "TRUE", "FALSE"))
            return error_set(err, "stray word \"%s\" after --%s; write --%s=%s", following, flag->name, flag->name,
                             following);
        value = "true";
    } else if (!value) {
        if (!following || text_starts_with(following, "--"))
            return error_set(err, "--%s needs a value: --%s=%s", flag->name, flag->name, flag_placeholder(flag->type));
        value = parser->arguments[parser->next++];
    }
    /* A comma list that has a default (--expander) is one string upstream, so each use replaces the one before. */
    if (flag->type == FLAG_COMMA_LIST && flag->fallback)
        *(string_list *)place_of(parser, flag) = (string_list){0};
    string_list_add_once(&options->arena, &options->given, flag->name);
    return flag_value_parse(&options->arena, flag->type, value, place_of(parser, flag), err) ||
           error_prefix(err, "--%s", flag->name);
}

string_list expander_names(void)
{
    static const char *names[] = {"least-waste", "most-pods", "least-nodes", "random",
                                  "price",       "priority",  "cheapest",    "grpc"};
    return (string_list){names, COUNT_OF(names), 0};
}

static bool check_expanders(struct options *options, struct error *err)
{
    string_list known = expander_names(), earlier = {0};

    vec_each (name, &options->settings.expanders) {
        if (!string_list_has(&known, *name))
            return error_set(err,
                             "--expander: unknown expander \"%s\"; did you mean %s? Pass one of your own with --policy",
                             *name, text_nearest(*name, &known));
        if (string_list_has(&earlier, *name))
            return error_set(err, "--expander: %s appears twice", *name);
        if (string_list_has(&earlier, "random"))
            return error_set(err, "--expander: random leaves %s nothing to choose from; put it last", *name);
        vec_add(&options->arena, &earlier, *name);
    }
    return true;
}

static bool check_output(const struct options *options, struct error *err)
{
    bool is_test = options->words.count && text_equal(options->words.items[0], "test");
    if (is_test && !text_is_any(options->output, "table", "json", "tap", "TAP", "junit"))
        return error_set(err, "--output: \"%s\" is not table, json, tap or junit", options->output);
    if (!is_test && !text_is_any(options->output, "table", "json"))
        return error_set(err, "--output: \"%s\" is neither table nor json", options->output);
    return true;
}

/* The rules that involve several flags. The limits of a single flag are in its row of the table. */
static bool check_together(struct options *options, struct error *err)
{
    const struct settings *settings = &options->settings;

    if (settings->drain_bands.count && options_given(options, "max-graceful-termination-sec"))
        return error_set(err, "--drain-priority-config sets the grace periods; drop --max-graceful-termination-sec");
    if (settings->balancing_labels.count && settings->balancing_ignore_labels.count)
        return error_set(err, "--balancing-label replaces the comparison of labels; drop --balancing-ignore-label");
    vec_each (name, &settings->bypassed_scheduler_names)
        if (settings->allowed_scheduler_names.count && !string_list_has(&settings->allowed_scheduler_names, *name))
            return error_set(err, "--bypassed-scheduler-names has %s; add it to --allowed-scheduler-names too", *name);
    if (!*settings->tls_cert_file != !*settings->tls_private_key)
        return error_set(err, "--tls-cert-file and --tls-private-key go together");
    if (!*settings->api_tls_cert_file != !*settings->api_tls_private_key)
        return error_set(err, "--api-tls-cert-file and --api-tls-private-key go together");
    if (settings->leader_elect && !(settings->leader_elect_lease_duration > settings->leader_elect_renew_deadline &&
                                    settings->leader_elect_renew_deadline > settings->leader_elect_retry_period &&
                                    settings->leader_elect_retry_period > 0))
        return error_set(err, "--leader-elect-lease-duration must be above --leader-elect-renew-deadline, and that "
                              "above --leader-elect-retry-period");
    return check_output(options, err) && check_expanders(options, err);
}

static void derive_settings(struct flag_parser *parser)
{
    struct options *options = parser->options;
    struct settings *settings = &options->settings;
    const char *priorities = getenv("CLUSTER_AUTOSCALER_PRIORITY_CONFIG");
    cJSON *values = json_object(&options->arena);

    if (options_given(options, "max-empty-bulk-delete") && !options_given(options, "max-scale-down-parallelism"))
        settings->max_scale_down_parallelism = settings->max_empty_bulk_delete;
    if (!options_given(options, "early-removal-time") &&
        (options_given(options, "scale-down-unneeded-time") || options_given(options, "scale-down-delay-after-add")))
        settings->early_removal_time = 0;
    if (!options_given(options, "handle-interruptions"))
        settings->handle_interruptions =
            settings->replace_nodes || settings->interruption_taints.count || !text_empty(settings->interruption_queue);
    /* As with kubectl, -n is the namespace of what is asked about: an object that is named, or else the daemon. */
    if (*options->object_namespace && (options->words.count < 2 || text_equal(options->words.items[0], "rotate")) &&
        !options_given(options, "namespace"))
        settings->namespace = options->object_namespace;
    settings->priority_config = priorities ? priorities : "";
    vec_each (flag, &flag_table)
        if (flag->offset != NO_EFFECT && !flag->commands &&
            !text_is_any(flag->name, "kubernetes", "prometheus-url")) /* a URL may hold a password */
            json_set(&options->arena, values, replace_all(&options->arena, flag->name, strlen(flag->name), '-', '_'),
                     flag_value_to_json(&options->arena, flag->type, place_of(parser, flag)));
    settings->flags_json = json_to_text(&options->arena, values);
}

string_list options_parse_all(struct options *options, int count, char *const *arguments, struct arena *arena)
{
    struct flag_parser parser = {.options = options, .arguments = arguments, .count = count};
    bool flags_ended = false;
    string_list faults = {0};
    struct error err;

    *options = (struct options){.now = NAN};
    parser.spare = arena_array(&options->arena, union flag_value, flag_table.count);
    vec_each (flag, &flag_table)
        if ((flag->fallback || flag->type == FLAG_STRING) &&
            !flag_value_parse(&options->arena, flag->type, flag->fallback ? flag->fallback : "",
                              place_of(&parser, flag), &err)) {
            error_prefix(&err, "the default of --%s", flag->name);
            vec_add(arena, &faults, arena_strdup(arena, err.message));
        }

    for (int i = 0; i < count; i++)
        vec_add(&options->arena, &options->arguments, arguments[i]);
    while (parser.next < count) {
        const char *argument = arguments[parser.next++];
        if (flags_ended || argument[0] != '-' || !argument[1])
            vec_add(&options->arena, &options->words, argument);
        else if (text_equal(argument, "--"))
            flags_ended = true;
        else if (!take_flag(&parser, argument, &err))
            vec_add(arena, &faults, arena_strdup(arena, err.message));
    }
    if (*options->now_text && !timestamp_parse(options->now_text, &options->now, &err)) {
        error_prefix(&err, "--now");
        vec_add(arena, &faults, arena_strdup(arena, err.message));
    }
    vec_each (flag, &flag_table)
        if (!flag_value_check(&options->arena, flag, place_of(&parser, flag), &err))
            vec_add(arena, &faults, arena_strdup(arena, err.message));
    derive_settings(&parser);
    if (!check_together(options, &err))
        vec_add(arena, &faults, arena_strdup(arena, err.message));
    return faults;
}

bool options_parse(struct options *options, int count, char *const *arguments, struct error *err)
{
    SCOPED(arena) scratch = {0};
    string_list faults = options_parse_all(options, count, arguments, &scratch);

    return !faults.count || error_set(err, "%s", faults.items[0]);
}

bool options_suit(const struct options *options, const char *command, struct error *err)
{
    SCOPED(arena) scratch = {0};

    vec_each (name, &options->given)
        if (!flag_suits(find_flag(*name), command))
            return error_set(err, "--%s is not for %s; it goes with: %s", *name, *command ? command : "the daemon",
                             text_trim(&scratch, find_flag(*name)->commands));
    return true;
}

struct options *options_extend(struct arena *arena, const struct options *options, const char *flags, struct error *err)
{
    struct options *other = options_new_in(arena);
    string_list arguments = {0}, extra = text_split(arena, flags, ' ');

    vec_each (argument, &options->arguments)
        if (!text_equal(*argument, "--"))
            vec_add(arena, &arguments, *argument);
    vec_each (argument, &extra)
        if (**argument)
            vec_add(arena, &arguments, *argument);
    bool ok = options_parse(other, arguments.count, (char *const *)arguments.items, err);
    if (ok && other->words.count != options->words.count)
        ok = error_set(err, "\"%s\" is not a flag", *vec_last(&other->words));
    if (ok && !(text_equal(other->settings.price_table, options->settings.price_table) &&
                text_equal(other->settings.price_configmap, options->settings.price_configmap) &&
                text_equal(other->now_text, options->now_text) && other->files.count == options->files.count))
        ok = error_set(err, "all runs share their files, their prices and --now");
    if (ok && !text_equal(other->scheduler_config_file, options->scheduler_config_file))
        ok = error_set(err, "all runs share --scheduler-config-file");
    if (ok && !feature_gates_match_schedulers(&other->settings))
        ok = error_set(err, "all runs share the scheduler's gates in --feature-gates");
    if (!ok)
        error_prefix(err, "--against-flags");
    return ok ? other : NULL;
}

void options_warn_of_unused(const struct options *options)
{
    feature_gates_warn_of_unused(&options->settings);
    scheduler_config_warn_of_unused();
    vec_each (name, &options->given)
        if (find_flag(*name)->offset == NO_EFFECT)
            log_warning("--%s has no effect here: %s", *name, find_flag(*name)->help);
}

bool options_given(const struct options *options, const char *flag)
{
    return string_list_has(&options->given, flag);
}

double options_now(const struct options *options, double fallback)
{
    return isnan(options->now) ? fallback : options->now;
}

bool options_want_json(const struct options *options)
{
    return text_equal(options->output, "json");
}

const char *options_subject(struct options *options, const char **name)
{
    const char *word = options->words.count > 1 ? options->words.items[1] : "";
    const char *slash = options->words.count == 2 ? strchr(word, '/') : NULL;

    *name = slash ? slash + 1 : options->words.count > 2 ? options->words.items[2] : NULL;
    return slash ? arena_strndup(&options->arena, word, (size_t)(slash - word)) : word;
}

void options_free(struct options *options)
{
    arena_free(&options->arena);
}

static void release_options(const void *options)
{
    options_free((struct options *)options);
}

struct options *options_new_in(struct arena *arena)
{
    struct options *options = arena_new(arena, struct options);

    arena_defer(arena, release_options, options);
    return options;
}
