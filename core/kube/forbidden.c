#include "core/kube/forbidden.h"

#include "core/base/log.h"
#include "core/base/vec.h"

static struct arena arena;
static string_list warned;

void warn_forbidden(const char *group, const char *resource, const char *verbs, const char *consequence)
{
    SCOPED(arena) scratch = {0};
    const char *rule =
        arena_printf(&scratch, "{apiGroups: [\"%s\"], resources: [%s], verbs: [%s]}", group, resource, verbs);

    if (!string_list_has(&warned, rule)) {
        vec_add(&arena, &warned, arena_strdup(&arena, rule));
        log_warning("the role lacks the rule %s: %s", rule, consequence);
    }
}

void warn_config_maps_forbidden(const char *namespace, const char *name)
{
    SCOPED(arena) scratch = {0};

    warn_forbidden(
        "", "configmaps", "get, list, watch, create, update",
        arena_printf(&scratch,
                     "%s/%s was refused; continuing without it, and without any other ConfigMap that is refused",
                     namespace, name));
}
