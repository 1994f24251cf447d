#include "core/cli/find_leader.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/text.h"
#include "core/base/times.h"
#include "core/kube/await.h"
#include "core/kube/lease.h"
#include "core/net/url.h"
#include "core/source/connection.h"

/* A Lease is timed by its holder's clock, so it counts as abandoned only this long after its term has ended. */
enum { CLOCK_SKEW_SECONDS = 60 };
enum { FORWARD_SECONDS = 30, LONGEST_OUTPUT = 16 << 10 };

#define LEASES "/apis/coordination.k8s.io/v1"

static bool is_held(const cJSON *lease)
{
    double term_ends = json_time(lease, "spec.renewTime") + json_number(lease, "spec.leaseDurationSeconds", 0);

    return !text_empty(json_text(lease, "spec.holderIdentity")) && clock_wall() < term_ends + CLOCK_SKEW_SECONDS;
}

/* The URL that the Lease's present holder has put on it, or NULL. */
static const char *api_url_in(struct arena *arena, const cJSON *lease)
{
    const char *note = json_text(json_member(json_at(lease, "metadata.annotations"), ANNOTATION_LEASE_API), "");
    const char *prefix = arena_printf(arena, "%s ", json_text(lease, "spec.holderIdentity"));

    return text_starts_with(note, prefix) ? note + strlen(prefix) : NULL;
}

/* The daemon may be installed in any namespace. Whoever has a namespace can make a Lease of this name there, so one
 * outside --namespace is only suggested, and never followed. */
static const char *suggest_namespace(struct arena *arena, struct kube *kube, const char *name)
{
    const char *path = kube_path(arena, LEASES "/leases?fieldSelector=metadata.name%%3D%s", name);

    json_each (lease, json_at(kube_await(kube, arena, path).answer, "items"))
        if (is_held(lease))
            return arena_printf(arena, "; one of that name is held in another namespace, so try --namespace=%s",
                                json_text(lease, "metadata.namespace"));
    return "";
}

static struct kube_exchange read_lease(const struct found_leader *leader, struct arena *arena, const char *name)
{
    return kube_await(leader->kube, arena,
                      kube_path(arena, LEASES "/namespaces/%s/leases/%s", leader->namespace, name));
}

bool leader_find(struct found_leader *leader, struct options *options, struct ev_loop *loop, struct error *err)
{
    struct arena *arena = &options->arena;
    const struct settings *settings = &options->settings;
    const char *name = lease_name_of(settings);
    struct kube_settings access = kube_settings_of(settings);
    char own_host[HOST_NAME_MAX + 1] = "";
    struct url url;

    access.qps = access.burst = 0; /* its few requests need no rate limit */
    if (!(leader->kube = kube_open(loop, &access, err)))
        return false;
    leader->namespace = settings->namespace;
    struct kube_exchange read = read_lease(leader, arena, name);
    /* A daemon that scales no nodes has a Lease of another name, so that it can run beside Cluster Autoscaler. */
    if (!*settings->leader_elect_resource_name && !(is_held(read.answer) && api_url_in(arena, read.answer))) {
        const char *other =
            lease_name_of(&(struct settings){.leader_elect_resource_name = "", .cloud_provider = "none"});
        struct kube_exchange second = read_lease(leader, arena, other);

        if (is_held(second.answer))
            read = second;
    }
    if (!read.answer && read.status != 404)
        return error_set(err, "the Lease that names the leader cannot be read: %s", read.message);
    if (!is_held(read.answer))
        return error_set(err, "nobody holds the Lease %s/%s%s", leader->namespace, name,
                         suggest_namespace(arena, leader->kube, name));
    leader->identity = json_text(read.answer, "spec.holderIdentity");
    leader->url = api_url_in(arena, read.answer);
    if (!leader->url || !url_parse(arena, leader->url, &url, err) || !url_is_loopback(&url) || *url.rest)
        return error_set(err, "the leader, %s, serves no API", leader->identity);

    const char *end = strrchr(leader->identity, '_');
    leader->host = end ? arena_strndup(arena, leader->identity, (size_t)(end - leader->identity)) : leader->identity;
    gethostname(own_host, sizeof own_host - 1);
    leader->on_this_host = text_equal(leader->host, own_host);
    return true;
}

/* A pod's host name is its own name, or with hostNetwork that of its node. The pods of a node that share its network
 * all reach the same ports, so any of them will do. */
static const cJSON *find_pod(const struct found_leader *leader, struct arena *arena, struct error *err)
{
    const char *pods = kube_path(arena, "/api/v1/namespaces/%s/pods", leader->namespace);
    const char *host = url_encode(arena, leader->host);
    struct kube_exchange named = kube_await(leader->kube, arena, arena_printf(arena, "%s/%s", pods, host));

    if (named.answer)
        return named.answer;
    if (named.status != 404) {
        error_set(err, "%s", named.message);
        return NULL;
    }
    const char *path = arena_printf(arena, "%s?fieldSelector=spec.hostNetwork%%3Dtrue,status.phase%%3DRunning", pods);
    const char *qualified = arena_printf(arena, "%s.", leader->host);
    json_each (pod, json_at(kube_await(leader->kube, arena, path).answer, "items")) {
        const char *node = json_text(pod, "spec.nodeName");

        if (text_equal(node, leader->host) || text_starts_with(node, qualified))
            return pod;
    }
    error_set(err, "its host is no pod in the namespace %s; name it with --daemon=URL", leader->namespace);
    return NULL;
}

static bool start_kubectl(struct found_leader *leader, const string_list *words, struct error *err)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_set(err, "cannot start kubectl: %s", strerror(errno));
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(ends[1], STDOUT_FILENO);
        dup2(ends[1], STDERR_FILENO);
        execvp(words->items[0], (char *const *)words->items);
        dprintf(STDOUT_FILENO, "cannot run kubectl: %s", strerror(errno));
        _exit(EXIT_FAILURE);
    }
    if (pid < 0)
        error_set(err, "cannot start kubectl: %s", strerror(errno));
    close(ends[1]);
    leader->kubectl = pid;
    leader->kubectl_output = ends[0];
    return pid > 0;
}

/* Reads up to the line "Forwarding from 127.0.0.1:PORT -> ...". Returns that port, or 0. */
static int await_port(const struct found_leader *leader, struct arena *arena, struct error *err)
{
    static const char announcement[] = "Forwarding from 127.0.0.1:";
    struct pollfd output = {.fd = leader->kubectl_output, .events = POLLIN};
    char *said = arena_alloc(arena, LONGEST_OUTPUT + 1);
    double deadline = clock_steady() + FORWARD_SECONDS;

    for (size_t length = 0; length < LONGEST_OUTPUT && clock_steady() < deadline;) {
        if (poll(&output, 1, 1000) <= 0)
            continue;
        ssize_t count = read(output.fd, said + length, LONGEST_OUTPUT - length);
        if (count <= 0)
            break;
        length += (size_t)count;
        const char *line = strstr(said, announcement);
        if (line && strchr(line, '\n'))
            return (int)strtol(line + strlen(announcement), NULL, 10);
    }
    error_set(err, "kubectl port-forward: %s", *said ? text_trim(arena, said) : "it gave no port");
    return 0;
}

bool leader_forward(struct found_leader *leader, struct options *options, struct error *err)
{
    struct arena *arena = &options->arena;
    const struct settings *settings = &options->settings;
    const cJSON *pod = find_pod(leader, arena, err);
    string_list words = {0};
    struct url url;

    if (!pod || !url_parse(arena, leader->url, &url, err))
        return false;
    vec_add(arena, &words, "kubectl");
    vec_add(arena, &words, "port-forward");
    if (*settings->kubeconfig)
        vec_add(arena, &words, arena_printf(arena, "--kubeconfig=%s", settings->kubeconfig));
    else if (*settings->kubernetes)
        vec_add(arena, &words, arena_printf(arena, "--server=%s", settings->kubernetes));
    if (*settings->context)
        vec_add(arena, &words, arena_printf(arena, "--context=%s", settings->context));
    vec_add(arena, &words, arena_printf(arena, "--namespace=%s", leader->namespace));
    vec_add(arena, &words, "--address=127.0.0.1");
    vec_add(arena, &words, arena_printf(arena, "pod/%s", json_text(pod, "metadata.name")));
    vec_add(arena, &words, arena_printf(arena, ":%s", url.port));
    vec_add(arena, &words, NULL);

    int port = start_kubectl(leader, &words, err) ? await_port(leader, arena, err) : 0;
    if (port)
        leader->url = arena_printf(arena, "%s://localhost:%d", url.scheme, port);
    return port != 0;
}

void found_leader_free(struct found_leader *leader)
{
    if (leader->kubectl) {
        /* If the event loop has reaped it already, its id may be another process's by now. */
        if (leader->kubectl > 0 && waitpid(leader->kubectl, NULL, WNOHANG) == 0) {
            kill(leader->kubectl, SIGKILL);
            waitpid(leader->kubectl, NULL, 0);
        }
        close(leader->kubectl_output);
    }
    if (leader->kube)
        kube_close(leader->kube);
}
