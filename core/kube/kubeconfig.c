#include "core/kube/kubeconfig.h"

#include <string.h>

#include "core/base/base64.h"
#include "core/base/input.h"
#include "core/base/reader.h"
#include "core/base/text.h"
#include "core/kube/secrets.h"
#include "core/net/crypto.h"

struct config_file {
    const char *path;
    struct reader reader;
};

struct config_loader {
    struct profile *profile;
    struct arena scratch;
    VEC(struct config_file) files;
    const char *all_paths;
};

/* One named cluster, user or context. Errors are recorded in its file's reader. */
struct config_entry {
    struct profile *profile;
    const char *path;
    struct reader *reader;
    const cJSON *fields;
};

static bool read_files(struct config_loader *loader, const struct profile_source *source, struct error *err)
{
    vec_each (path, &source->kubeconfigs) {
        if (!file_stamps_add(&loader->profile->arena, &loader->profile->files, *path) && source->may_be_missing)
            continue;
        const cJSON *root = input_load_value(&loader->scratch, *path, err);
        if (!root)
            return false;
        vec_add(&loader->scratch, &loader->files,
                (struct config_file){*path, {.arena = &loader->scratch, .root = root}});
    }
    return loader->files.count || error_set(err, "%s: none of these files exists", loader->all_paths);
}

static bool check_files(const struct config_loader *loader, struct error *err)
{
    vec_each (file, &loader->files)
        if (file->reader.failed)
            return error_set(err, "%s: %s", file->path, file->reader.error.message);
    return true;
}

/* `kind` is "cluster", "user" or "context". */
static bool find_entry(struct config_loader *loader, const char *kind, const char *name, struct config_entry *entry,
                       struct error *err)
{
    const char *list = arena_printf(&loader->scratch, "%ss", kind);
    string_list others = {0};

    vec_each (file, &loader->files)
        json_each (item, read_objects(&file->reader, file->reader.root, list)) {
            const char *item_name = read_name(&file->reader, item, "name", "");
            if (text_equal(item_name, name)) {
                const cJSON *fields = read_object(&file->reader, item, kind);
                *entry = (struct config_entry){loader->profile, file->path, &file->reader, fields ? fields : item};
                return check_files(loader, err);
            }
            vec_add(&loader->scratch, &others, item_name);
        }
    if (!check_files(loader, err))
        return false;
    if (others.count)
        error_set(err, "%s: no %s is named \"%s\"; did you mean \"%s\"?", loader->all_paths, kind, name,
                  text_nearest(name, &others));
    else
        error_set(err, "%s: no %s is named \"%s\", and %s is empty", loader->all_paths, kind, name, list);
    return false;
}

/* Returns a copy in the profile's arena, or NULL if the field is absent or empty. */
static const char *text_field(const struct config_entry *entry, const char *field)
{
    const char *text = read_borrowed(entry->reader, entry->fields, field);
    return text_empty(text) ? NULL : arena_strdup(&entry->profile->arena, text);
}

static void fail(const struct config_entry *entry, const char *field, const char *cause)
{
    reader_fail(entry->reader, entry->fields, field, "%s", cause);
}

/* Resolves a relative path against the directory of the kubeconfig file that holds it. */
static const char *resolve(const struct config_entry *entry, const char *path)
{
    const char *slash = strrchr(entry->path, '/');

    if (*path == '/')
        return path;
    if (!slash)
        return arena_printf(&entry->profile->arena, "./%s", path);
    return arena_printf(&entry->profile->arena, "%.*s/%s", (int)(slash - entry->path), entry->path, path);
}

static const char *file_field(const struct config_entry *entry, const char *field)
{
    const char *path = text_field(entry, field);
    struct error err;
    const char *text = path ? profile_read_file(entry->profile, resolve(entry, path), &err) : NULL;

    if (path && !text)
        fail(entry, field, err.message);
    return text;
}

static const char *pem_field(const struct config_entry *entry, const char *file, const char *data)
{
    const char *encoded = text_field(entry, data);

    if (!encoded)
        return file_field(entry, file);
    size_t length;
    const char *pem = base64_decode(&entry->profile->arena, encoded, &length);
    if (!pem || text_starts_with(encoded, "-----"))
        fail(entry, data, "is not base64");
    return pem;
}

static void read_cluster(const struct config_entry *cluster)
{
    struct profile *profile = cluster->profile;
    const char *server = text_field(cluster, "server");
    struct error err;

    if (!server)
        fail(cluster, "server", "is required");
    else if (!profile_set_server(profile, server, &err))
        fail(cluster, "server", err.message);

    profile->tls.ca_pem = pem_field(cluster, "certificate-authority", "certificate-authority-data");
    if (profile->tls.ca_pem && !secret_check_certificates(profile->tls.ca_pem, &err))
        fail(cluster,
             text_field(cluster, "certificate-authority-data") ? "certificate-authority-data" : "certificate-authority",
             err.message);
    profile->tls.server_name = text_field(cluster, "tls-server-name");
    profile->tls.insecure = read_bool(cluster->reader, cluster->fields, "insecure-skip-tls-verify", false);
    if (profile->tls.insecure && profile->tls.ca_pem)
        fail(cluster, "insecure-skip-tls-verify", "contradicts the certificate authority; remove one of them");
    profile->no_gzip = read_bool(cluster->reader, cluster->fields, "disable-compression", false);

    const char *proxy = text_field(cluster, "proxy-url");
    if (text_starts_with(proxy, "socks5://")) /* to kubectl this means that the proxy resolves names */
        proxy = arena_printf(&profile->arena, "socks5h://%s", proxy + strlen("socks5://"));
    else if (proxy && !text_starts_with(proxy, "http://") && !text_starts_with(proxy, "https://"))
        fail(cluster, "proxy-url", "must start with http://, https:// or socks5://");
    profile->proxy = proxy;
}

static cJSON *describe_cluster(struct arena *arena, const struct config_entry *cluster)
{
    const struct profile *profile = cluster->profile;
    cJSON *facts = json_object(arena);

    json_put_text(arena, facts, "server", profile->server);
    json_put_text(arena, facts, "tls-server-name", profile->tls.server_name);
    json_put_text(arena, facts, "proxy-url", text_field(cluster, "proxy-url"));
    if (profile->tls.insecure)
        json_put_bool(arena, facts, "insecure-skip-tls-verify", true);
    if (profile->tls.ca_pem)
        json_put_text(arena, facts, "certificate-authority-data",
                      bytes_to_base64(arena, bytes_of(profile->tls.ca_pem)));
    json_each (extension, read_objects(cluster->reader, cluster->fields, "extensions"))
        if (text_equal(json_text(extension, "name"), "client.authentication.k8s.io/exec"))
            json_put(arena, facts, "config", json_copy(arena, json_at(extension, "extension")));
    return facts;
}

static void read_exec(const struct config_entry *user, const struct config_entry *cluster)
{
    struct reader *reader = user->reader;
    struct arena *arena = &user->profile->arena;
    struct exec_command *exec = &user->profile->exec;
    const char *program = text_field(user, "exec.command");

    exec->api_version = text_field(user, "exec.apiVersion");
    exec->install_hint = text_field(user, "exec.installHint");
    if (!program) {
        fail(user, "exec.command", "is required");
        return;
    }
    if (!text_is_any(exec->api_version, "client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"))
        fail(user, "exec.apiVersion", "must be client.authentication.k8s.io/v1 or v1beta1");
    if (text_equal(text_field(user, "exec.interactiveMode"), "Always"))
        fail(user, "exec.interactiveMode", "Always needs a terminal, and plugins get none here");

    vec_add(arena, &exec->arguments, strchr(program, '/') ? resolve(user, program) : program);
    json_each (argument, read_array(reader, user->fields, "exec.args"))
        vec_add(arena, &exec->arguments, arena_strdup(arena, read_name(reader, argument, "", "")));
    json_each (variable, read_objects(reader, user->fields, "exec.env"))
        vec_add(arena, &exec->environment,
                arena_printf(arena, "%s=%s", read_required_name(reader, variable, "name"),
                             read_name(reader, variable, "value", "")));

    cJSON *request = json_object(arena);
    json_put_text(arena, request, "apiVersion", exec->api_version);
    json_put_text(arena, request, "kind", "ExecCredential");
    json_put_bool(arena, request, "spec.interactive", false);
    if (read_bool(reader, user->fields, "exec.provideClusterInfo", false))
        json_put(arena, request, "spec.cluster", describe_cluster(arena, cluster));
    vec_add(arena, &exec->environment, arena_printf(arena, "KUBERNETES_EXEC_INFO=%s", json_to_text(arena, request)));
}

static void impersonate(struct profile *profile, const char *what, const char *who)
{
    if (who)
        vec_add(&profile->arena, &profile->impersonation,
                arena_printf(&profile->arena, "Impersonate-%s: %s", what, who));
}

static void read_user(const struct config_entry *user, const struct config_entry *cluster)
{
    struct profile *profile = user->profile;
    struct http_tls *tls = &profile->tls;
    struct error err;

    /* As in client-go, the file wins, and `token` stands in while the file cannot be read. */
    const char *token = text_field(user, "token"), *token_path = text_field(user, "tokenFile");
    const char *from_file = token && token_path ? profile_read_file(profile, resolve(user, token_path), &err)
                                                : file_field(user, "tokenFile");
    if (from_file)
        token = from_file;
    if (token && !profile_set_token(profile, token, &err))
        fail(user, from_file ? "tokenFile" : "token", err.message);

    tls->cert_pem = pem_field(user, "client-certificate", "client-certificate-data");
    tls->key_pem = pem_field(user, "client-key", "client-key-data");
    if (!tls->cert_pem != !tls->key_pem)
        fail(user, tls->cert_pem ? "client-key" : "client-certificate", "is required: the two come as a pair");
    else if (tls->cert_pem && !secret_check_key_pair(tls->cert_pem, tls->key_pem, &err))
        fail(user, "", err.message);

    /* As in kubectl, the exec plugin is used only if there is no token and no client certificate. */
    if (read_object(user->reader, user->fields, "exec") && !token && !tls->cert_pem)
        read_exec(user, cluster);
    if (json_at(user->fields, "auth-provider"))
        fail(user, "auth-provider", "is not supported; use the provider's exec plugin");
    if (text_field(user, "username") && !token && !tls->cert_pem)
        fail(user, "username", "Kubernetes no longer takes passwords; use a token or a client certificate");

    impersonate(profile, "User", text_field(user, "as"));
    impersonate(profile, "Uid", text_field(user, "as-uid"));
    json_each (group, read_array(user->reader, user->fields, "as-groups"))
        impersonate(profile, "Group", read_name(user->reader, group, "", NULL));
    if (json_first(json_at(user->fields, "as-user-extra")))
        fail(user, "as-user-extra", "is not supported");
}

static bool read_context(struct config_loader *loader, const char *name, struct error *err)
{
    struct config_entry context, cluster, user;

    vec_each (file, &loader->files)
        if (!name)
            name = read_name(&file->reader, file->reader.root, "current-context", NULL);
    if (!name)
        return check_files(loader, err) &&
               error_set(err, "%s: current-context is not set; run kubectl config use-context", loader->all_paths);
    loader->profile->context = arena_strdup(&loader->profile->arena, name);
    if (!find_entry(loader, "context", name, &context, err))
        return false;

    const char *cluster_name = read_required_name(context.reader, context.fields, "cluster");
    const char *user_name = text_field(&context, "user");
    if (!find_entry(loader, "cluster", cluster_name, &cluster, err))
        return false;
    read_cluster(&cluster);
    if (user_name) {
        if (!find_entry(loader, "user", user_name, &user, err))
            return false;
        read_user(&user, &cluster);
    }
    return check_files(loader, err);
}

bool kubeconfig_load(struct profile *profile, const struct profile_source *source, struct error *err)
{
    struct config_loader loader = {.profile = profile};

    loader.all_paths = text_join(&loader.scratch, &source->kubeconfigs, ":");
    bool ok = read_files(&loader, source, err) && read_context(&loader, source->context, err);
    arena_free(&loader.scratch);
    return ok || error_set(err, "kubeconfig %s", err->message);
}
