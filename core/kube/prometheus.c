#include "core/kube/prometheus.h"

#include <string.h>

#include "core/base/input.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/kube/query_template.h"
#include "core/kube/secrets.h"
#include "core/net/url.h"

enum { MAX_FILE_BYTES = 1 << 20, MAX_REPLY_BYTES = 4 << 20 };

struct prometheus {
    struct arena arena;
    const struct settings *settings;
    struct http *http; /* NULL without a server */
    const char *url, *ca_pem;
    query_template_list templates;
};

/* Leaves `header` NULL if there is no token. */
static bool read_authorization(struct arena *arena, const struct settings *settings, const char **header,
                               struct error *err)
{
    if (!*settings->prometheus_token_file)
        return true;
    const char *text = input_load_text(arena, settings->prometheus_token_file, MAX_FILE_BYTES, err);
    if (!text || !secret_check_token(text_trim(arena, text), err))
        return error_prefix(err, "--prometheus-token-file");
    *header = arena_printf(arena, "Authorization: Bearer %s", text_trim(arena, text));
    return true;
}

static bool read_flags(struct prometheus *prometheus, struct error *err)
{
    const struct settings *settings = prometheus->settings;
    struct arena *arena = &prometheus->arena;
    const char *base = settings->prometheus_url, *header = NULL;
    struct url url;

    if (!url_parse(arena, base, &url, err))
        return error_prefix(err, "--prometheus-url");
    if (url.has_login || strpbrk(url.rest, "?#"))
        return error_set(err, "--prometheus-url: must have no login, query or fragment; see --prometheus-token-file");
    if (*settings->prometheus_token_file && !text_equal(url.scheme, "https") && !url_is_loopback(&url))
        return error_set(err, "--prometheus-url: the token of --prometheus-token-file would travel unencrypted; "
                              "use https://, or a proxy on loopback");
    prometheus->url = arena_printf(arena, "%s%sapi/v1/query", base, text_ends_with(base, "/") ? "" : "/");
    if (!query_templates_parse(arena, &settings->prometheus_query_templates, &prometheus->templates, err))
        return error_prefix(err, "--prometheus-query-template");
    if (*settings->prometheus_ca_file) {
        prometheus->ca_pem = input_load_text(arena, settings->prometheus_ca_file, MAX_FILE_BYTES, err);
        if (!prometheus->ca_pem || !secret_check_certificates(prometheus->ca_pem, err))
            return error_prefix(err, "--prometheus-ca-file");
    }
    return read_authorization(arena, settings, &header, err);
}

struct prometheus *prometheus_open(struct ev_loop *loop, const struct settings *settings, struct error *err)
{
    struct prometheus *prometheus = mem_zeroed(sizeof *prometheus);

    prometheus->settings = settings;
    if (!*settings->prometheus_url)
        return prometheus;
    if (!read_flags(prometheus, err)) {
        prometheus_close(prometheus);
        return NULL;
    }
    prometheus->http = http_open(loop, "autoscaler/" AUTOSCALER_VERSION);
    return prometheus;
}

void prometheus_close(struct prometheus *prometheus)
{
    http_close(prometheus->http);
    arena_free(&prometheus->arena);
    free(prometheus);
}

const char *prometheus_expression(const struct prometheus *prometheus, struct arena *arena, const char *namespace,
                                  const struct hpa_metric *metric, struct error *err)
{
    const string_list *trusted = &prometheus->settings->prometheus_query_namespaces;

    if (!prometheus->http)
        error_set(err, "the autoscaler was started without --prometheus-url");
    else if (metric->template)
        return query_template_fill(arena, &prometheus->templates, namespace, metric, err);
    else if (string_list_has(trusted, namespace) || string_list_has(trusted, "*"))
        return metric->query;
    else
        error_set(err, "namespace %s is not in --prometheus-query-namespaces, so it must use a template, not a query",
                  namespace);
    return NULL;
}

struct http_call *prometheus_ask(struct prometheus *prometheus, const char *expression, http_done *done, void *context,
                                 struct error *err)
{
    double timeout = prometheus->settings->hpa_metrics_timeout;
    const char *authorization = NULL;
    struct http_call *call = NULL;
    SCOPED(arena) scratch = {0};

    if (read_authorization(&scratch, prometheus->settings, &authorization, err)) {
        struct http_request request = {
            .method = "POST",
            .url = prometheus->url,
            .headers = HTTP_HEADERS("Content-Type: application/x-www-form-urlencoded", authorization),
            .body = arena_printf(&scratch, "query=%s&timeout=%g", url_encode(&scratch, expression), timeout),
            .tls = {.ca_pem = prometheus->ca_pem},
            .timeout = timeout,
            .max_bytes = MAX_REPLY_BYTES,
        };
        call = http_send(prometheus->http, &request, done, context);
    }
    return call;
}

/* A sample is [time, "value"], and the value's spelling is one that a quantity may have. */
static void add_sample(struct arena *arena, const cJSON *sample, struct readings *readings)
{
    cJSON *series = json_object(arena);

    json_put_text(arena, series, "value", cJSON_GetStringValue(cJSON_GetArrayItem(sample, 1)));
    readings_add(readings, "ExternalMetricValue", series);
}

static const char *read_vector(const struct http_reply *reply, bool confined, const cJSON **samples)
{
    struct arena *arena = reply->arena;
    struct error ignored;

    if (reply->failure)
        return arena_printf(arena, "Prometheus: %s", reply->cause);
    const cJSON *body = json_parse(arena, reply->body, reply->length, &ignored);
    const char *type = json_text(body, "data.resultType"), *error = json_text(body, "error");
    /* An error may quote the labels of any series that the query touched, as one about a join's duplicates does. */
    if (confined && error) {
        log_detail(1, "Prometheus refused a template's query: %.300s", error);
        error = "the template's query failed; the autoscaler logs why with --v=1";
    }
    if (reply->status != 200 || !type)
        return arena_printf(arena, "Prometheus: %d: %.300s", reply->status, error ? error : "not an answer to a query");
    *samples = json_at(body, "data.result");
    if (text_equal(type, "scalar")) {
        cJSON *vector = json_array(arena);
        json_set(arena, json_append(vector, json_object(arena)), "value", json_copy(arena, *samples));
        *samples = vector;
    } else if (!text_equal(type, "vector")) {
        return arena_printf(arena, "the query gives a %.20s; it must give a number or an instant vector", type);
    }
    return NULL;
}

const char *prometheus_read_samples(const struct http_reply *reply, const cJSON **samples)
{
    return read_vector(reply, false, samples);
}

const char *prometheus_read(const struct http_reply *reply, bool confined, struct readings *readings)
{
    const cJSON *samples = NULL;
    const char *fault = read_vector(reply, confined, &samples);

    json_each (series, fault ? NULL : samples)
        add_sample(reply->arena, json_at(series, "value"), readings);
    return fault;
}
