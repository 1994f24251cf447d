#include "core/cli/rotation_request.h"

#include <math.h>

#include "core/act/update.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/pause.h"
#include "core/cluster/swap_mark.h"
#include "core/kube/await.h"
#include "core/source/connection.h"

enum { REQUEST_VERSION = 1, MOST_WRITES_AT_ONCE = 16 };

/* A Node as the API server has it, which may be ahead of the daemon's view. */
struct listed_node {
    struct node_editor *editor;
    const char *name, *uid;
    const char *group; /* NULL if no daemon said */
    double created;
    bool requested;
    const char *asked_as; /* the group or Fleet in its request, or NULL */
    double asked_up_to;
    struct swap_mark mark; /* zero without one */

    const char *new_request;
    enum { EDIT_NONE, EDIT_ASK, EDIT_RELEASE, EDIT_WITHDRAW } edit;
};

struct node_editor {
    struct rotation_request *request;
    struct arena *arena;
    struct kube *kube;
    VEC(struct listed_node) nodes; /* the group's */
    int writing;
    const char *failure;
};

static void read_node(struct node_editor *editor, struct arena *scratch, const cJSON *json)
{
    const struct rotation_request *request = editor->request;
    const char *name = json_text(json, "metadata.name"), *uid = json_text(json, "metadata.uid");
    const char *stored = json_entry(json, "metadata.annotations", ANNOTATION_ROTATION_REQUEST);
    const char *mark = json_entry(json, "metadata.annotations", ANNOTATION_REPLACEMENT);
    const cJSON *member = name ? json_member(request->members, name) : NULL;
    struct listed_node node = {.editor = editor,
                               .created = json_time(json, "metadata.creationTimestamp"),
                               .requested =
                                   text_equal(json_entry(json, "metadata.annotations", ANNOTATION_REPLACE), "true")};
    const cJSON *asked = node.requested ? json_try_parse(scratch, stored) : NULL;

    if (json_number(asked, "version", 0) == REQUEST_VERSION) {
        node.asked_as = arena_strdup(editor->arena, json_text(asked, "nodeGroup"));
        node.asked_up_to = json_time(asked, "createdUpTo");
    }
    if (member && text_equal(json_text(member, "uid"), uid))
        node.group = json_text(member, "nodeGroup");
    if (!name || (request->members ? !node.group : !node.asked_as || !pause_covers(request->name, node.asked_as)))
        return;
    node.name = arena_strdup(editor->arena, name);
    node.uid = arena_strdup(editor->arena, uid);
    if (mark && !swap_mark_read(editor->arena, mark, &node.mark))
        node.mark = (struct swap_mark){0};
    vec_add(editor->arena, &editor->nodes, node);
}

static const char *explain_failure(struct arena *arena, int status, const char *message)
{
    return arena_printf(arena, "%s%s", message,
                        status == 403 ? "; it takes the right to list, get and update nodes" : "");
}

static void list_nodes(struct node_editor *editor)
{
    const char *token = "";

    do {
        SCOPED(arena) scratch = {0};
        struct kube_exchange page =
            kube_await(editor->kube, &scratch, kube_path(&scratch, "/api/v1/nodes?limit=500&continue=%s", token));

        if (!page.answer)
            editor->failure = explain_failure(editor->arena, page.status, page.message);
        json_each (node, json_at(page.answer, "items"))
            read_node(editor, &scratch, node);
        token = arena_strdup(editor->arena, json_text(page.answer, "metadata.continue"));
    } while (!text_empty(token));
    if (!editor->failure && json_first(editor->request->members) && !editor->nodes.count)
        editor->failure =
            arena_printf(editor->arena, "%s has none of the daemon's nodes; is that the daemon's cluster?",
                         kube_server(editor->kube));
}

static bool change_node(void *context, struct arena *scratch, cJSON *json)
{
    const struct listed_node *node = context;
    cJSON *annotations = json_ensure_object(scratch, json, "metadata.annotations");
    const char *text = json_entry(json, "metadata.annotations", ANNOTATION_REPLACEMENT);
    struct swap_mark mark;

    if (!text_equal(json_text(json, "metadata.uid"), node->uid))
        return false;
    if (node->edit == EDIT_RELEASE) {
        /* The daemon may have begun another wave since the list. */
        if (!text || !swap_mark_read(scratch, text, &mark) || !mark.rotation.stopped)
            return false;
        json_detach(annotations, json_member(annotations, ANNOTATION_REPLACEMENT));
        return true;
    }
    json_detach(annotations, json_member(annotations, ANNOTATION_REPLACE));
    json_detach(annotations, json_member(annotations, ANNOTATION_ROTATION_REQUEST));
    if (node->edit == EDIT_ASK) {
        json_set(scratch, annotations, ANNOTATION_REPLACE, json_from_text(scratch, "true"));
        json_set(scratch, annotations, ANNOTATION_ROTATION_REQUEST, json_from_text(scratch, node->new_request));
    }
    return true;
}

static void on_written(void *context, const struct kube_reply *reply)
{
    const struct listed_node *node = context;
    struct node_editor *editor = node->editor;
    string_list *done = node->edit == EDIT_RELEASE ? &editor->request->released : &editor->request->annotated;

    editor->writing--;
    if (reply->ok)
        vec_add(editor->arena, done, node->name);
    else if (reply->status != 404 && !editor->failure)
        editor->failure = explain_failure(editor->arena, reply->status, reply->message);
}

/* Carries out each node's `edit`, and clears it. The rate limit is skipped, since the daemon starts as soon as it sees
 * the first request, and would move pods to old nodes that have yet to be asked for. */
static void write_nodes(struct node_editor *editor)
{
    vec_each (node, &editor->nodes) {
        if (node->edit == EDIT_NONE || editor->failure)
            continue;
        editor->writing++;
        update_start(editor->kube,
                     &(struct update_request){.path = kube_path(editor->arena, "/api/v1/nodes/%s", node->name),
                                              .lane = KUBE_LANE_URGENT,
                                              .change = change_node,
                                              .done = on_written,
                                              .context = node});
        while (editor->writing >= MOST_WRITES_AT_ONCE)
            ev_run(kube_loop(editor->kube), EVRUN_ONCE);
    }
    while (editor->writing)
        ev_run(kube_loop(editor->kube), EVRUN_ONCE);
    vec_each (node, &editor->nodes)
        node->edit = EDIT_NONE;
}

/* What the annotations of a group's nodes say about which of them are new. */
struct rotation_past {
    const struct listed_node *asked; /* one whose request covers the group, or NULL */
    double wave_since;               /* from when nodes belong to a wave of requested nodes; infinity if none */
    bool wave_stopped;
};

static struct rotation_past find_past(const struct node_editor *editor, const char *group)
{
    struct rotation_past past = {.wave_since = INFINITY};

    vec_each (node, &editor->nodes) {
        const struct rotation_mark *wave = &node->mark.rotation;

        if (node->asked_as && pause_covers(node->asked_as, group) &&
            (!past.asked || node->asked_up_to > past.asked->asked_up_to))
            past.asked = node;
        if (text_equal(node->group, group) && text_equal(wave->reason, "Requested") &&
            (!node->mark.undone || wave->stopped) && !(past.wave_since < INFINITY && !past.wave_stopped)) {
            past.wave_since = wave->new_since;
            past.wave_stopped = wave->stopped != NULL;
        }
    }
    return past;
}

static const char *write_request(struct arena *arena, const char *name, double up_to)
{
    cJSON *json = json_object(arena);

    json_put_number(arena, json, "version", REQUEST_VERSION);
    json_put_text(arena, json, "nodeGroup", name);
    json_put_text(arena, json, "createdUpTo", timestamp_format(arena, up_to, 0));
    return json_to_text(arena, json);
}

/* A running wave's new nodes are never asked for, as the daemon would stop for a new node that is itself due. A stopped
 * wave's new nodes are: they are the ones that failed, and would otherwise take the next wave's pods. */
static void choose_nodes(struct node_editor *editor)
{
    struct rotation_request *request = editor->request;
    double newest = 0;

    vec_each (node, &editor->nodes)
        newest = fmax(newest, node->created);
    vec_each (node, &editor->nodes) {
        struct rotation_past past = find_past(editor, node->group);
        double up_to = past.asked ? past.asked->asked_up_to : newest;
        bool of_wave = node->created >= past.wave_since, failed = of_wave && past.wave_stopped && request->stopped;

        request->under_way |= past.asked != NULL;
        if (node->asked_as || !(failed || (!of_wave && node->created <= up_to && (past.asked || !request->stopped))))
            continue;
        node->edit = EDIT_ASK;
        /* A request names the time only if it is about the whole group. */
        node->new_request = past.asked || !request->stopped
                                ? write_request(editor->arena, past.asked ? past.asked->asked_as : request->name, up_to)
                                : NULL;
        if (failed)
            vec_add(editor->arena, &request->failed, node->name);
    }
}

static void ask(struct node_editor *editor)
{
    choose_nodes(editor);
    write_nodes(editor);
    vec_each (node, &editor->nodes)
        if (editor->request->stopped && node->mark.rotation.stopped)
            node->edit = EDIT_RELEASE;
    write_nodes(editor);
}

static void withdraw(struct node_editor *editor)
{
    vec_each (node, &editor->nodes)
        if (node->requested)
            node->edit = EDIT_WITHDRAW;
    write_nodes(editor);
}

enum exit_status rotation_request_write(struct rotation_request *request, struct options *options, struct error *err)
{
    struct kube_settings settings = kube_settings_of(&options->settings);
    struct node_editor editor = {request, &options->arena, .kube = kube_open(ev_default_loop(0), &settings, err)};

    if (!editor.kube)
        return EXIT_USAGE;
    list_nodes(&editor);
    if (!editor.failure)
        (options->cancel ? withdraw : ask)(&editor);
    kube_close(editor.kube);
    vec_sort(&request->annotated, compare_leading_strings);
    vec_sort(&request->released, compare_leading_strings);
    if (editor.failure)
        error_set(err, "%s", editor.failure);
    return editor.failure ? EXIT_FAILED : EXIT_DONE;
}
