#include "providers/common/cloud.h"

#include "core/base/text.h"
#include "core/net/http.h"
#include "core/net/subprocess.h"
#include "providers/common/table.h"

void listing_add(struct cloud_job *job, struct listing *listing, struct cloud_group group)
{
    if (text_empty(group.id))
        listing->incomplete =
            arena_printf(job->arena, "%s: the reply holds a group with no name", job->cloud->ops->list_call);
    else
        vec_add(job->arena, &listing->groups, group);
}

bool listing_pick(struct cloud_job *job, const struct listing *listing, struct cloud_group *group)
{
    vec_each (listed, &listing->groups)
        if (text_equal(listed->id, group->id)) {
            *group = *listed;
            return true;
        }
    return job_fail(job, FAULT_MISSING, "%s: the %s %s no longer exists", job->cloud->ops->list_call,
                    job->cloud->ops->group_noun, group->id);
}

cJSON *change_handles(struct cloud_job *job, const struct group_write *change)
{
    cJSON *handles = json_array(job->arena);

    vec_each (machine, &change->machines)
        json_append(handles, json_from_text(job->arena, machine->handle));
    return handles;
}

const char *cloud_named_form(struct cloud_job *job, const char *parameter, int first, int count)
{
    const char *form = NULL;

    for (int i = 0; i < count && first + i < job->cloud->named.count; i++)
        form_add(job, &form, arena_printf(job->arena, "%s.%d", parameter, i + 1),
                 job->cloud->named.items[first + i].id);
    return form;
}

const struct named_group *cloud_named(const struct cloud *cloud, const char *id)
{
    return vec_find(named, &cloud->named, text_equal(named->id, id));
}

bool cloud_needs_groups(const struct cloud *cloud, struct error *err)
{
    return cloud->named.count || cloud->env->node_group_auto_discovery.count ||
           error_set(err, "--cloud-provider=%s needs --nodes or --node-group-auto-discovery, to know its groups",
                     cloud->provider.type->name);
}

static bool add_named_group(struct cloud *cloud, const char *flag, struct error *err)
{
    struct named_group named;

    if (!nodes_flag_parse(&cloud->arena, flag, &named.bounds, &named.id, err))
        return false;
    if (cloud->ops->group_id && !(named.id = cloud->ops->group_id(&cloud->arena, named.id, err)))
        return false;
    if (cloud_named(cloud, named.id))
        return error_set(err, "an earlier --nodes flag names the same group");
    vec_add(&cloud->arena, &cloud->named, named);
    return true;
}

struct provider *cloud_open(const struct provider_type *type, const struct cloud_ops *ops,
                            const struct provider_env *env, struct error *err)
{
    struct cloud *cloud = mem_zeroed(ops->size);
    bool ok = true;

    cloud->provider.type = type;
    cloud->ops = ops;
    cloud->env = env;
    cloud->tasks.loop = env->loop;
    cloud->http = http_open(env->loop, text_empty(env->user_agent) ? NULL : env->user_agent);
    cloud->table = table_open(env);
    vec_each (flag, &env->nodes)
        ok = ok && (add_named_group(cloud, *flag, err) || error_prefix(err, "--nodes=%s", *flag));
    if (ok && ops->configure(cloud, err))
        return &cloud->provider;
    cloud_close(&cloud->provider);
    return NULL;
}

void cloud_close(struct provider *provider)
{
    struct cloud *cloud = (struct cloud *)provider;

    if (cloud->ops->release)
        cloud->ops->release(cloud);
    http_close(cloud->http);
    subprocess_cancel(cloud->credentials.program);
    tasks_drop_all(&cloud->tasks);
    table_close(cloud->table);
    memos_free(&cloud->memos);
    arena_free(&cloud->credentials.arena);
    arena_free(&cloud->arena);
    free(cloud);
}
