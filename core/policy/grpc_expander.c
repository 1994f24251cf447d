#include "core/policy/grpc_expander.h"

#include <string.h>

#include "core/base/map.h"
#include "core/base/times.h"
#include "core/cluster/messages.h"
#include "core/policy/child.h"
#include "core/policy/expand_hook.h"
#include "core/policy/lua_json.h"
#include "core/policy/native.h"

/* Seconds that one decision may wait for the server, over all its questions. */
enum { MOST_WAITING = 10 };

/* Field numbers. Pods and templates moved in 1.35, and are sent under both. */
enum { REQUEST_OPTION = 1, REQUEST_OLD_TEMPLATE = 2, REQUEST_TEMPLATE = 3, OPTION_OLD_POD = 4, OPTION_POD = 5 };

static const struct proto_field OPTION[] = {PROTO_ONE(1, "group", TEXT), PROTO_ONE(2, "nodeCount", INT32), {0}};
static const struct proto_field TEMPLATES[] = {
    {REQUEST_OLD_TEMPLATE, "templates", PROTO_MESSAGE, PROTO_MAP, node_message},
    {REQUEST_TEMPLATE, "templates", PROTO_MESSAGE, PROTO_MAP, node_message},
    {0},
};
const struct proto_field grpc_expander_reply[] = {PROTO_MANY_NESTED(1, "options", OPTION), {0}};

/* A child with a mailbox makes one decision, so these last for that decision. After a failure the server is not asked
 * again, so that a dead server costs one timeout. */
static double waited;
static struct error failure;
/* Static, so that nothing leaks if Lua raises while the result is being pushed. */
static struct arena scratch;

static void add_pods(struct buffer *out, const struct option_facts *option)
{
    SCOPED(arena) arena = {0};
    SCOPED(buffer) encoded = {0};
    const struct shape *shape = NULL;
    size_t spec_length = 0;

    /* `encoded` keeps the spec at its start for as long as the pods share it. */
    vec_each (slice, &option->pods)
        for (int i = 0; i < slice->count; i++) {
            const struct pod *pod = slice->first[i];

            buffer_truncate(&encoded, pod->shape == shape ? spec_length : 0);
            if (pod->shape != shape) {
                shape = pod->shape;
                proto_encode(&encoded, pod_message, pod_spec_to_message(&arena, shape));
                spec_length = encoded.length;
            }
            proto_encode(&encoded, pod_message, pod_metadata_to_message(&arena, pod));
            proto_add_encoded(out, OPTION_OLD_POD, &encoded);
            proto_add_encoded(out, OPTION_POD, &encoded);
            arena_reset(&arena);
        }
}

/* The protocol knows an option by its group, so only each group's first option is sent. */
static void encode_request(struct buffer *out, const option_list *options)
{
    cJSON *request = json_object(&scratch), *templates = json_ensure_object(&scratch, request, "templates");
    SCOPED(map) sent = {0};

    vec_each (option, options) {
        const char *name = option->group->spec->object.name;
        cJSON *head = json_object(&scratch);
        SCOPED(buffer) encoded = {0};

        if (map_put(&sent, name, option))
            continue;
        json_put_text(&scratch, head, "group", name);
        json_put_number(&scratch, head, "nodeCount", option->node_count);
        proto_encode(&encoded, OPTION, head);
        add_pods(&encoded, option);
        proto_add_encoded(out, REQUEST_OPTION, &encoded);
        if (option->group->template)
            json_set(&scratch, templates, name, node_to_message(&scratch, option->group->template));
    }
    proto_encode(out, TEMPLATES, request);
}

/* Returns the reply, or NULL with `failure` set. */
static const cJSON *ask_server(const option_list *options)
{
    SCOPED(buffer) request = {0};

    encode_request(&request, options);
    double started = clock_steady();
    const char *text = mailbox_ask(child_own_mailbox, &scratch, &request, MOST_WAITING - waited, &failure);
    waited += clock_steady() - started;
    if (waited >= MOST_WAITING)
        error_set(&failure, "it has used up the %d seconds that one decision waits for it", MOST_WAITING);
    const cJSON *reply = text ? json_parse(&scratch, text, strlen(text), &failure) : NULL;
    if (!json_text(reply, "error"))
        return reply;
    error_set(&failure, "%s", json_text(reply, "error"));
    return NULL;
}

int grpc_expander_ask(lua_State *lua)
{
    arena_reset(&scratch);
    option_list options = expand_options_left(&scratch);
    if (!child_own_mailbox || !options.count)
        return 0;
    const cJSON *reply = *failure.message ? NULL : ask_server(&options);
    if (!reply)
        return native_fail(lua, &failure);

    cJSON *names = json_array(&scratch);
    json_each (option, json_at(reply, "options"))
        json_append(names, json_from_text(&scratch, json_text_or(option, "group", "")));
    lua_push_json(lua, names);
    return 1;
}
