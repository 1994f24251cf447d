#include "providers/gce/api.h"

#include <ctype.h>
#include <string.h>

#include "core/base/metrics.h"
#include "core/base/text.h"
#include "core/policy/regex.h"

bool gce_is_name(const char *text)
{
    return !text_empty(text) && !strchr(text, '/');
}

struct gce_place gce_place_of(struct arena *arena, const char *url)
{
    const char *path = strstr(url, "/projects/");
    string_list parts = text_split(arena, path ? path + 1 : "", '/');

    if (parts.count != 6 || !text_equal(parts.items[2], "zones") ||
        !text_is_any(parts.items[4], "instanceGroups", "instanceGroupManagers") || string_list_has(&parts, ""))
        return (struct gce_place){0};
    return (struct gce_place){parts.items[1], parts.items[3], parts.items[5]};
}

const char *gce_region_of(struct arena *arena, const char *zone)
{
    const char *dash = strrchr(zone, '-');
    return dash ? arena_strndup(arena, zone, (size_t)(dash - zone)) : zone;
}

const char *gce_id_of(struct arena *arena, struct gce_place place)
{
    return arena_printf(arena, "https://www.googleapis.com/compute/v1/projects/%s/zones/%s/instanceGroups/%s",
                        place.project, place.zone, place.name);
}

const char *gce_group_id(struct arena *arena, const char *url, struct error *err)
{
    struct gce_place place = gce_place_of(arena, url);

    if (place.name)
        return gce_id_of(arena, place);
    error_set(err, "expected a zonal group's URL: https://www.googleapis.com/compute/v1/projects/PROJECT/zones/ZONE/"
                   "instanceGroups/NAME");
    return NULL;
}

static bool add_rule(struct gce *gce, const char *flag, struct error *err)
{
    const cJSON *pairs = discovery_parse(&gce->cloud.arena, flag, "mig:", "namePrefix=PREFIX,min=N,max=N", err);
    struct gce_rule rule = {0};
    bool is_prefix = json_text(pairs, "namePrefix"), found;
    const char *min = json_text(pairs, "min");

    if (!pairs)
        return false;
    rule.name = json_text(pairs, is_prefix ? "namePrefix" : "name");
    bool ok = !text_empty(rule.name) || error_set(err, "namePrefix is missing");
    json_each (pair, pairs)
        if (!text_is_any(pair->string, "namePrefix", "name", "min", "max"))
            ok = error_set(err, "\"%s\" is not one of namePrefix, name, min and max", pair->string);
    if (ok && is_prefix) {
        rule.pattern = arena_printf(&gce->cloud.arena, "^(?:%s.+)", rule.name);
        ok = regex_search(rule.pattern, "", 0, &found, err) || error_prefix(err, "namePrefix");
    }
    if (!ok || !bounds_parse(min ? min : "0", json_text(pairs, "max"), &rule.bounds, err))
        return error_prefix(err, "--node-group-auto-discovery=%s", flag);
    vec_add(&gce->cloud.arena, &gce->rules, rule);
    return true;
}

static bool check_name(const struct gce *gce, const char *key, struct error *err)
{
    const char *value = json_text(gce->config, key);

    return text_empty(value) || gce_is_name(value) ||
           error_set(err, "%s: %s must be a name, with no slash", gce->cloud.env->cloud_config, key);
}

bool gce_configure(struct cloud *cloud, struct error *err)
{
    struct gce *gce = (struct gce *)cloud;

    if (!text_empty(cloud->env->cloud_config)) {
        const cJSON *ini = ini_load(&cloud->arena, cloud->env->cloud_config, err);
        if (!ini)
            return false;
        gce->config = cJSON_GetObjectItem(ini, "global"); /* in any case */
    }
    /* Only discovery needs the project and the zone. */
    if (cloud->env->node_group_auto_discovery.count &&
        !(check_name(gce, "project-id", err) && check_name(gce, "local-zone", err)))
        return false;
    vec_each (flag, &cloud->env->node_group_auto_discovery)
        if (!add_rule(gce, *flag, err))
            return false;

    const char *url = json_text(gce->config, "api-endpoint");
    url = text_empty(url) ? "https://compute.googleapis.com/compute/v1"
                          : endpoint_parse(&cloud->arena, "--cloud-config: api-endpoint", url, ENDPOINT_SECURE, err);
    return url && cloud_needs_groups(cloud, err) &&
           (gce->compute_url = endpoint_setting(&cloud->arena, "CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE", url,
                                                ENDPOINT_SECURE, err)) &&
           (gce->metadata_url =
                endpoint_setting(&cloud->arena, "GCE_METADATA_HOST", "169.254.169.254", ENDPOINT_METADATA, err));
}

void gce_read_error(const cJSON *body, struct fault *fault)
{
    const char *reason = json_text(json_first(json_at(body, "error.errors")), "reason");

    fault->code = reason ? reason : json_text(body, "error.status");
    fault->message = json_text(body, "error.message");
    /* These reasons all come with a 403 or a 400, so the status cannot tell them apart. */
    if (text_is_any(reason, "rateLimitExceeded", "userRateLimitExceeded"))
        fault->kind = FAULT_THROTTLED;
    else if (text_equal(reason, "resourceNotReady"))
        fault->kind = FAULT_BUSY;
    else if (text_is_any(reason, "quotaExceeded", "limitExceeded"))
        fault->kind = FAULT_REFUSED;
}

cJSON *gce_get(struct cloud_job *job, const char *method, const char *url)
{
    struct call call = {.name = method, .permission = arena_printf(job->arena, "compute.%s", method), .url = url};
    return call_send(job, &call);
}

/* A call is named "resource.verb". Upstream's labels spell both in snake case. */
void gce_measure(const char *call, double, const char *)
{
    static struct metric requests = {.name = "cluster_autoscaler_gce_request_count",
                                     .help = "Calls to Compute Engine.",
                                     .type = METRIC_COUNTER,
                                     .labels = {"resource", "verb"}};
    struct buffer parts[2] = {0}, *part = parts;

    for (; *call; call++) {
        if (*call == '.')
            part = &parts[1];
        else
            buffer_printf(part, "%s%c", isupper((unsigned char)*call) ? "_" : "", tolower((unsigned char)*call));
    }
    metric_add(&requests, 1, buffer_text(&parts[0]), buffer_text(&parts[1]));
    buffer_free(&parts[0]);
    buffer_free(&parts[1]);
}
