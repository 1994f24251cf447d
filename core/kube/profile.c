#include "core/kube/profile.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "core/base/input.h"
#include "core/base/text.h"
#include "core/kube/kubeconfig.h"
#include "core/kube/secrets.h"

enum { MAX_FILE_BYTES = 8 << 20 };

bool kube_in_pod(void)
{
    return !text_empty(getenv("KUBERNETES_SERVICE_HOST")) && !text_empty(getenv("KUBERNETES_SERVICE_PORT"));
}

const char *profile_read_file(struct profile *profile, const char *path, struct error *err)
{
    file_stamps_add(&profile->arena, &profile->files, path);
    return input_load_text(&profile->arena, path, MAX_FILE_BYTES, err);
}

bool profile_set_server(struct profile *profile, const char *server, struct error *err)
{
    char *text = arena_printf(&profile->arena, "%s%s", strstr(server, "://") ? "" : "https://", server);
    struct url url;

    if (!url_parse(&profile->arena, text, &url, err))
        return false;
    if (url.has_login || strpbrk(url.rest, "?#"))
        return error_set(err, "the URL must have no user name, query or fragment");
    for (size_t length = strlen(text); text[length - 1] == '/'; length--)
        text[length - 1] = '\0';
    profile->server = text;
    return true;
}

bool profile_set_token(struct profile *profile, const char *token, struct error *err)
{
    profile->token = text_trim(&profile->arena, token);
    return secret_check_token(profile->token, err);
}

static bool load_service_account(struct profile *profile, struct error *err)
{
    const char *folder = getenv("AUTOSCALER_SERVICE_ACCOUNT_DIR");

    if (text_empty(folder))
        folder = "/var/run/secrets/kubernetes.io/serviceaccount";
    const char *token_path = arena_printf(&profile->arena, "%s/token", folder);
    const char *token = profile_read_file(profile, token_path, err);
    if (!token)
        return error_set(err, "%s; set automountServiceAccountToken on the pod, or pass --kubeconfig", err->message);
    if (!profile_set_token(profile, token, err))
        return error_prefix(err, "%s", token_path);

    const char *ca_path = arena_printf(&profile->arena, "%s/ca.crt", folder);
    profile->tls.ca_pem = profile_read_file(profile, ca_path, err);
    return profile->tls.ca_pem &&
           (secret_check_certificates(profile->tls.ca_pem, err) || error_prefix(err, "%s", ca_path));
}

static bool load_in_pod(struct profile *profile, struct error *err)
{
    const char *host = getenv("KUBERNETES_SERVICE_HOST"), *port = getenv("KUBERNETES_SERVICE_PORT");
    bool ipv6 = host && strchr(host, ':');
    const char *server =
        arena_printf(&profile->arena, "https://%s%s%s:%s", ipv6 ? "[" : "", host, ipv6 ? "]" : "", port);

    if (!profile_set_server(profile, server, err))
        return error_prefix(err, "KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT");
    return load_service_account(profile, err);
}

/* --kubernetes=URL, with the two options in its query that Cluster Autoscaler's users write. */
static bool load_from_flag(struct profile *profile, const char *flag, struct error *err)
{
    const char *query = strchrnul(flag, '?');
    string_list options = text_split(&profile->arena, query + (*query == '?'), '&');
    bool use_account = kube_in_pod();

    vec_each (option, &options) {
        if (text_equal(*option, "inClusterConfig=false"))
            use_account = false;
        else if (text_equal(*option, "insecure=true"))
            profile->tls.insecure = true;
        else if (!text_is_any(*option, "inClusterConfig=true", "insecure=false"))
            return error_set(err, "--kubernetes: the only options are inClusterConfig and insecure, each true or "
                                  "false; use --kubeconfig for anything else");
    }
    if (!profile_set_server(profile, arena_strndup(&profile->arena, flag, (size_t)(query - flag)), err))
        return error_prefix(err, "--kubernetes");
    return !use_account || load_service_account(profile, err);
}

static bool would_expose_token(struct profile *profile)
{
    struct url url;
    struct error ignored;

    return (profile->token || profile->exec.arguments.count) &&
           url_parse(&profile->arena, profile->server, &url, &ignored) && text_equal(url.scheme, "http") &&
           !url_is_loopback(&url);
}

bool profile_load(struct profile *profile, const struct profile_source *source, struct error *err)
{
    bool loaded;

    if (source->kubeconfigs.count)
        loaded = kubeconfig_load(profile, source, err);
    else if (source->server)
        loaded = load_from_flag(profile, source->server, err);
    else
        loaded = load_in_pod(profile, err);
    if (loaded && would_expose_token(profile))
        return error_set(err, "%s: a token would cross the network unencrypted; use https://", profile->server);
    return loaded;
}

bool profile_find_source(struct arena *arena, const struct kube_settings *settings, struct profile_source *source,
                         struct error *err)
{
    *source = (struct profile_source){0};
    if (!text_empty(settings->kubeconfig)) {
        vec_add(arena, &source->kubeconfigs, arena_strdup(arena, settings->kubeconfig));
    } else if (!text_empty(settings->server)) {
        source->server = arena_strdup(arena, settings->server);
    } else {
        string_list listed = text_split(arena, getenv("KUBECONFIG"), ':');
        vec_each (path, &listed)
            if (**path)
                vec_add(arena, &source->kubeconfigs, *path);
        source->may_be_missing = source->kubeconfigs.count > 1;
    }
    if (!source->kubeconfigs.count && !source->server && !kube_in_pod()) {
        const char *home = getenv("HOME"), *usual = arena_printf(arena, "%s/.kube/config", home ? home : "");
        if (access(usual, F_OK) != 0 && errno == ENOENT)
            return error_set(err, "no cluster to talk to: this is not a pod, and %s does not exist; pass --kubeconfig",
                             usual);
        vec_add(arena, &source->kubeconfigs, usual);
    }
    if (text_empty(settings->context))
        return true;
    source->context = arena_strdup(arena, settings->context);
    return source->kubeconfigs.count ||
           error_set(err, "the context \"%s\" needs a kubeconfig; pass --kubeconfig", source->context);
}
