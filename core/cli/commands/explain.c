#include <string.h>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/cli/commands.h"
#include "core/cli/explain/explain.h"

static const struct subject {
    const char *word;
    enum { TAKES_NOTHING, TAKES_NAME, TAKES_KEY } argument;
    explainer *explain;
} subjects[] = {
    {"pod", TAKES_KEY, explain_pod}, {"pods", TAKES_NOTHING, explain_pods}, {"node", TAKES_NAME, explain_node},
    {"hpa", TAKES_KEY, explain_hpa}, {"vpa", TAKES_KEY, explain_vpa},
};

enum exit_status explain_not_found(struct arena *arena, const struct cluster *cluster, enum kind kind, const char *key)
{
    object_list objects = cluster_list(arena, cluster, kind);
    string_list keys = {0};

    vec_each (object, &objects)
        vec_add(arena, &keys, ((const struct object *)*object)->key);
    const char *nearest = text_nearest(key, &keys);
    log_error("there is no %s %s%s", kinds[kind].name, key,
              nearest ? arena_printf(arena, "; the nearest is %s", nearest) : "");
    return EXIT_USAGE;
}

enum exit_status command_explain(struct options *options)
{
    const char *word = options->words.count > 1 ? options->words.items[1] : NULL;
    const char *name = options->words.count > 2 ? options->words.items[2] : NULL;

    for (const struct subject *subject = subjects; subject < subjects + COUNT_OF(subjects); subject++) {
        if (!text_equal(subject->word, word) || (subject->argument == TAKES_NOTHING) != !name)
            continue;
        if (name && subject->argument == TAKES_KEY && !strchr(name, '/'))
            name = arena_printf(&options->arena, "default/%s", name);

        struct source source = {0};
        enum exit_status status = source_open(&source, options);
        if (status == EXIT_DONE)
            status = subject->explain(options, &source, name);
        source_close(&source);
        return status;
    }
    log_error("usage: autoscaler explain %s", command_find("explain")->usage);
    return EXIT_USAGE;
}
