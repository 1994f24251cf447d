#include "providers/aws/region.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/net/timer.h"
#include "providers/aws/api.h"
#include "providers/aws/fleet_tags.h"
#include "providers/aws/template.h"

enum { MOST_ROWS = 50000, LONGEST_KEY = 160 };
enum { HOUR = 3600, RETRY_TYPES_AFTER = 30, RETRY_PRICES_AFTER = 600 }; /* seconds */

static const struct {
    const char *name;
    double lifetime;
} LISTS[REGION_LIST_COUNT] = {
    [REGION_TYPES] = {"instance types", 12 * HOUR},
    [REGION_ZONES] = {"zones of instance types", 12 * HOUR},
    [REGION_ON_DEMAND] = {"on-demand prices", 12 * HOUR},
    [REGION_SPOT] = {"spot prices", HOUR},
};

struct listed_price {
    double price, since;
};

bool aws_each_item(struct price_round *round, const char *action, const char *form, const char *path,
                   bool (*take)(struct cloud_job *job, void *context, const cJSON *item), void *context)
{
    struct cloud_job *job = &round->job;
    struct pager pager = {0};
    const cJSON *page;

    do {
        const char *paged = form;

        price_round_turn_page(round, &pager);
        form_add(job, &paged, "NextToken", pager.token);
        if (!(page = aws_query(job, AWS_EC2, CALL_READ, action, paged)))
            return false;
        if (!json_at(page, path))
            return job_garbled(job, action, path);
        json_each (item, json_at(page, path))
            if (!take(job, context, item))
                return false;
    } while (pager_advance(job, &pager, action, json_text(page, "nextToken")));
    return !pager.failed;
}

static void *find_row(const struct region_rows *rows, const char *type, const char *zone)
{
    char key[LONGEST_KEY];

    snprintf(key, sizeof key, "%s%s%s", type, zone ? "/" : "", zone ? zone : "");
    return map_get(&rows->by_key, key);
}

static bool add_row(struct cloud_job *job, struct region_rows *rows, const char *type, const char *zone, void *value)
{
    if (is_name_part(type) && (!zone || is_name_part(zone)))
        map_put(&rows->by_key, arena_printf(&rows->arena, "%s%s%s", type, zone ? "/" : "", zone ? zone : ""), value);
    return rows->by_key.count <= MOST_ROWS || job_fail(job, FAULT_REFUSED, "there are more than %d", MOST_ROWS);
}

/* As a label's value, such as "nvidia-t4". */
static const char *gpu_name(struct arena *arena, const cJSON *description)
{
    const char *model = json_text(json_first(json_at(description, "gpuInfo.gpus")), "name");
    char *name = arena_printf(arena, "nvidia-%s", model ? model : "");

    for (char *next = name; *next; next++)
        *next = isalnum((unsigned char)*next) ? (char)tolower((unsigned char)*next) : '-';
    return is_name_part(name) ? name : "nvidia";
}

static bool take_type(struct cloud_job *job, void *context, const cJSON *item)
{
    struct region_rows *rows = context;
    const cJSON *architectures = json_at(item, "processorInfo.supportedArchitectures");
    const cJSON *usages = json_at(item, "supportedUsageClasses");
    struct arena *arena = &rows->arena;

    /* This leaves out Macs, and types that are sold only as capacity blocks. */
    if (!(json_find(architectures, "", "x86_64") || json_find(architectures, "", "arm64")) ||
        !json_find(usages, "", "on-demand"))
        return true;
    cJSON *type = aws_machine_type(arena, item);
    if (!type)
        return true;
    json_put_bool(arena, type, "spot", json_find(usages, "", "spot"));
    json_each (mode, json_at(item, "supportedBootModes"))
        if (mode->valuestring)
            json_set(arena, json_ensure_object(arena, type, "boot_modes"), mode->valuestring,
                     json_from_bool(arena, true));
    if (json_number(type, "gpus", 0) > 0)
        json_put_text(arena, type, "gpu", gpu_name(job->arena, item));
    return add_row(job, rows, json_text(item, "instanceType"), NULL, type);
}

static bool take_zone(struct cloud_job *job, void *rows, const cJSON *item)
{
    return !json_text(item, "location") ||
           add_row(job, rows, json_text(item, "instanceType"), json_text(item, "location"), rows);
}

/* The latest spot price counts. Of two on-demand prices either could be the wrong one, so the higher counts. */
static bool take_price(struct cloud_job *job, void *context, const struct aws_price *row)
{
    struct region_rows *rows = context;
    struct listed_price *known = find_row(rows, row->instance_type, row->zone), listed = {row->price, row->since};

    if (!(row->price > 0) || isinf(row->price))
        return true;
    if (!known)
        return add_row(job, rows, row->instance_type, row->zone, arena_copy(&rows->arena, &listed, sizeof listed));
    if (row->since > known->since || (row->since == known->since && row->price > known->price))
        *known = listed;
    return true;
}

static bool read_list(struct region *region, enum region_list_kind kind)
{
    struct price_round *round = &region->round;
    struct region_rows *rows = &region->next;
    bool read = aws_locate(&round->job);

    if (read && kind == REGION_TYPES)
        read = aws_each_item(round, "DescribeInstanceTypes", "MaxResults=100", "instanceTypeSet", take_type, rows);
    else if (read && kind == REGION_ZONES)
        read = aws_each_item(round, "DescribeInstanceTypeOfferings", "LocationType=availability-zone&MaxResults=1000",
                             "instanceTypeOfferingSet", take_zone, rows);
    else if (read)
        read = aws_list_prices(round, kind == REGION_SPOT, take_price, rows);
    return read && (rows->by_key.count || job_fail(&round->job, FAULT_MISSING, "none is listed"));
}

static void free_rows(struct region_rows *rows)
{
    map_free(&rows->by_key);
    arena_free(&rows->arena);
}

static void update_list(struct region *region, enum region_list_kind kind)
{
    struct region_list *list = &region->lists[kind];
    struct cloud_job *job = &region->round.job;
    bool read = read_list(region, kind), is_price = kind >= REGION_ON_DEMAND;
    const char *failure =
        read ? NULL : arena_printf(job->arena, "the %s cannot be read: %s", LISTS[kind].name, job->fault.message);

    if (failure && !list->failure && (is_price || list->rows.by_key.count))
        log_warning("Fleets go %s, as %s", list->rows.by_key.count ? "by the last list" : "without prices", failure);
    mem_replace_text(&list->failure, failure);
    list->due_at = clock_steady() + jittered(read       ? LISTS[kind].lifetime
                                             : is_price ? RETRY_PRICES_AFTER
                                                        : RETRY_TYPES_AFTER);
    if (read) {
        free_rows(&list->rows);
        list->rows = region->next;
        region->next = (struct region_rows){0};
    }
    free_rows(&region->next);
    price_round_turn_page(&region->round, NULL);
    region->revision++;
}

static bool is_due(const struct region *region, const struct cloud *cloud, enum region_list_kind kind)
{
    return clock_steady() >= region->lists[kind].due_at && (kind < REGION_ON_DEMAND || cloud->env->fetch_prices);
}

static void read_lists(struct cloud_task *task, void *argument)
{
    struct region *region = argument;
    struct cloud *cloud = price_client_cloud(region->client);

    region->round.job = (struct cloud_job){.cloud = cloud, .task = task, .arena = &region->page};
    for (enum region_list_kind kind = 0; kind < REGION_LIST_COUNT; kind++)
        if (is_due(region, cloud, kind))
            update_list(region, kind);
    region->reading = false;
    region->revision++;
}

void region_update(struct region *region, const struct cloud *cloud)
{
    struct error err;
    bool due = false;

    for (enum region_list_kind kind = 0; kind < REGION_LIST_COUNT; kind++)
        due |= is_due(region, cloud, kind);
    if (!due || region->reading)
        return;
    if (!region->client && !(region->client = price_client_open(&aws_prices, cloud->provider.type, cloud->env, &err))) {
        mem_replace_text(&region->lists[REGION_TYPES].failure, err.message);
        return;
    }
    price_client_rehearse(region->client, cloud->rehearsal);
    region->reading = true;
    task_start(&price_client_cloud(region->client)->tasks, read_lists, region);
}

const char *region_problem(const struct region *region)
{
    for (enum region_list_kind kind = 0; kind < REGION_LIST_COUNT; kind++) {
        const struct region_list *list = &region->lists[kind];

        if (kind < REGION_ON_DEMAND && !list->rows.by_key.count && list->failure)
            return list->failure;
        if (list->due_at == 0 && (kind < REGION_ON_DEMAND || region->reading))
            return "the instance types and their prices are still being read";
    }
    return NULL;
}

bool region_sells(const struct region *region, const char *type, const char *zone, bool spot, double *price)
{
    const struct region_rows *prices = &region->lists[spot ? REGION_SPOT : REGION_ON_DEMAND].rows;
    const struct listed_price *listed = find_row(prices, type, spot ? zone : NULL);

    *price = listed ? listed->price : NAN;
    return (listed || !prices->by_key.count) && find_row(&region->lists[REGION_ZONES].rows, type, zone) &&
           (!spot || json_true(find_row(&region->lists[REGION_TYPES].rows, type, NULL), "spot"));
}

void region_free(struct region *region)
{
    price_client_close(region->client);
    for (enum region_list_kind kind = 0; kind < REGION_LIST_COUNT; kind++) {
        free_rows(&region->lists[kind].rows);
        free(region->lists[kind].failure);
    }
    free_rows(&region->next);
    arena_free(&region->page);
}
