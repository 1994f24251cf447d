#include "core/cli/doctor/connection.h"

#include "core/base/text.h"
#include "core/cli/doctor/raw_objects.h"
#include "core/kube/await.h"
#include "core/source/price_needs.h"

#define CLOUD_REMEDY \
    "give this process the daemon's credentials and region; docs/providers has each cloud's settings and permissions"

static void note_cloud_failure(struct doctor *doctor, const char *message)
{
    const char *running = doctor->check;

    doctor->check = "cloud";
    doctor_report(doctor, SEVERITY_PROBLEM, CLOUD_REMEDY, "%s", message);
    doctor->check = running;
    doctor->cloud_failed = true;
}

bool check_connection(struct doctor *doctor)
{
    struct error err;

    doctor->connection = (struct connection){.cluster = &doctor->source.cluster, .options = doctor->given};
    bool opened = connection_open(&doctor->connection, &err);
    if (!doctor->connection.kube) {
        if (doctor->asked)
            doctor_report(doctor, SEVERITY_SKIPPED, "pass --kubeconfig",
                          "permissions, other autoscalers and metrics are not checked: %s", err.message);
        else
            doctor_report(doctor, SEVERITY_PROBLEM, "fix the cause that is named, or pass -f to examine files", "%s",
                          err.message);
        return false;
    }
    if (!opened) /* only the provider failed, which is no reason to leave the cluster unexamined */
        connection_start_watches(&doctor->connection);
    const char *server = kube_server(doctor->connection.kube);
    struct kube_exchange version = kube_await(doctor->connection.kube, doctor->arena, "/version");
    if (!version.answer && version.status != 403) {
        doctor_report(doctor, SEVERITY_PROBLEM,
                      version.status == 401
                          ? "log in again, or renew the token or certificate in the kubeconfig"
                          : "check --kubeconfig and --context, and that `kubectl version` works from here",
                      "cannot reach %s: %s", server, version.message);
        return false;
    }
    const char *name = json_text(version.answer, "gitVersion");
    doctor_pass(doctor, "%s answers, and is Kubernetes %s", server, name ? name : "of an unknown version");
    if (!opened)
        note_cloud_failure(doctor, err.message);
    return true;
}

/* Reads every ConfigMap in the namespace. The daemon watches only a few, but a misplaced setting may be in any. */
static void read_config_maps(struct doctor *doctor)
{
    const struct settings *settings = &doctor->daemon->settings;
    struct kube_exchange reads[] = {
        {.path = informer_path(doctor->arena, KIND_CONFIG_MAP, settings->namespace, NULL)},
        {.path = informer_path(doctor->arena, KIND_CONFIG_MAP, settings->namespace, settings->status_config_map_name)}};

    kube_await_all(doctor->connection.kube, doctor->arena, reads, *settings->status_config_map_name ? 2 : 1);
    json_each (item, json_at(reads[0].answer, "items"))
        cluster_put(&doctor->source.cluster, KIND_CONFIG_MAP, item, NULL);
    if (reads[1].answer)
        cluster_put(&doctor->source.cluster, KIND_CONFIG_MAP, reads[1].answer, NULL);
}

bool check_view(struct doctor *doctor)
{
    struct connection *connection = &doctor->connection;
    struct source *source = &doctor->source;
    struct error err;
    bool loaded = connection_load(connection, &err);

    if (informer_unsynced(connection->informer)) {
        doctor_report(doctor, SEVERITY_PROBLEM, "run it as someone who may list and watch nodes and pods", "%s",
                      err.message);
        return false;
    }
    if (connection->refresh_failure)
        note_cloud_failure(doctor, connection->refresh_failure);
    else if (!loaded)
        doctor_report(doctor, SEVERITY_PROBLEM, "try again, and look at the API server's health", "%s", err.message);
    else
        prices_fetch_once(connection, false);
    if (!source_read_autoscalers(source, connection, &err))
        doctor_report(doctor, SEVERITY_PROBLEM, "fix the flag that is named", "%s", err.message);
    if (source->hold)
        doctor_report(doctor, SEVERITY_WARNING, "look at the API server's health; no node is removed meanwhile",
                      "part of the cluster cannot be read: %s", source->hold);
    doctor_choose_flags(doctor);
    read_config_maps(doctor);
    return true;
}

void check_cloud(struct doctor *doctor)
{
    const struct connection *connection = &doctor->connection;
    int count = (int)doctor->source.cluster.objects[KIND_NODE_GROUP].count;

    if (doctor->cloud_failed)
        return;
    if (!connection->provider && text_equal(doctor->daemon->settings.cloud_provider, "none"))
        doctor_pass(doctor, "--cloud-provider=none scales no nodes");
    else if (!connection->provider)
        doctor_report(doctor, SEVERITY_SKIPPED, "pass the daemon's --cloud-provider", "no cloud provider was given");
    else if (!count)
        doctor_report(doctor, SEVERITY_PROBLEM,
                      "check the names in --nodes or the tags in --node-group-auto-discovery, and the region",
                      "%s answers, but none of its node groups matches the flags", connection->provider_type->name);
    else
        doctor_pass(doctor, "%s accepts the credentials, and has %d node group%s", connection->provider_type->name,
                    count, text_plural(count));
}
