#include "providers/common/prices.h"

#include <math.h>
#include <string.h>

#include "core/base/intern.h"
#include "core/base/text.h"

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

struct price_client {
    const struct price_service *service;
    struct cloud *cloud;
    struct cloud_ops ops;
    struct price_round round;
    struct arena page;
    prices_quoted *done;
    void *context;
};

void price_round_turn_page(struct price_round *round, struct pager *pager)
{
    struct cloud_job *job = &round->job;
    char *token = pager ? mem_strdup(pager->token) : NULL;

    arena_free(job->arena);
    *job = (struct cloud_job){.cloud = job->cloud, .task = job->task, .arena = job->arena};
    if (pager)
        pager->token = arena_strdup(job->arena, token);
    free(token);
}

bool price_not_listed(struct cloud_job *job, const char *why)
{
    return job_fail(job, FAULT_MISSING, "%s", why);
}

bool price_endpoint_unknown(struct cloud_job *job, const char *variable)
{
    return job_fail(job, FAULT_REFUSED,
                    "the public price service is not asked, as the provider does not use the public cloud's usual "
                    "endpoints; set %s",
                    variable);
}

const char *price_endpoint(struct cloud_job *job, const char *variable, const char *public_url)
{
    struct error err;

    if (!setting(variable) && !public_url) {
        price_endpoint_unknown(job, variable);
        return NULL;
    }
    const char *url = endpoint_setting(job->arena, variable, public_url, ENDPOINT_SECURE, &err);
    return url ? url : job_fail_null(job, FAULT_REFUSED, "%s", err.message);
}

bool price_take_row(struct cloud_job *job, struct price_quote *quote, double price)
{
    if (!(price > 0))
        return true;
    if (!isnan(quote->price) && quote->price != price)
        return job_fail(job, FAULT_MISSING, "both %g and %g are listed", quote->price, price);
    quote->price = price;
    return true;
}

/* A node sets its own labels, and they end up in a service's filter expression. */
static bool has_plain_names(const struct machine_offer *offer)
{
    const char *names[] = {offer->instance_type, offer->region, offer->zone, offer->os, offer->accelerator};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i] && names[i][strspn(names[i], CAPITALS "abcdefghijklmnopqrstuvwxyz0123456789._-")])
            return false;
    return true;
}

static bool ask_service(struct price_client *client, struct price_quote *quote)
{
    struct cloud_job *job = &client->round.job;

    if (!has_plain_names(&quote->offer))
        return price_not_listed(job, "its labels are not a cloud's");
    quote->currency = "USD";
    if (!client->service->quote(&client->round, quote))
        return false;
    if (!(quote->price > 0) || isinf(quote->price))
        return price_not_listed(job, "none is listed");
    if (!quote->currency || strlen(quote->currency) != 3 || strspn(quote->currency, CAPITALS) != 3)
        return price_not_listed(job, "the reply names no currency");
    return true;
}

/* An earlier quote whose answer holds for this one too: that of the same machine in another zone, where zones cost the
 * same, or one that found the service failing. */
static const struct price_quote *answered_before(const struct price_client *client, const struct price_quote *quote)
{
    const struct price_quote *failed = NULL;

    for (const struct price_quote *earlier = client->round.quotes.items; earlier < quote; earlier++) {
        struct machine_offer moved = earlier->offer;

        if (moved.spot != quote->offer.spot)
            continue;
        if (moved.zone && quote->offer.zone && moved.region && !(moved.spot && client->service->spot_by_zone))
            moved.zone = quote->offer.zone;
        if (!isnan(earlier->price) && machine_offer_equal(&moved, &quote->offer))
            return earlier;
        if (isnan(earlier->price) && earlier->fault.kind != FAULT_MISSING)
            failed = earlier;
    }
    return failed;
}

static void run_round(struct cloud_task *task, void *argument)
{
    struct price_client *client = argument;
    struct price_round *round = &client->round;

    round->job = (struct cloud_job){.cloud = client->cloud, .task = task, .arena = &client->page};
    vec_each (quote, &round->quotes) {
        const struct price_quote *earlier = answered_before(client, quote);

        if (earlier) {
            *quote = (struct price_quote){quote->offer, earlier->price, earlier->currency, earlier->fault};
        } else if (ask_service(client, quote)) {
            quote->currency = arena_strdup(&round->arena, quote->currency);
        } else {
            quote->price = NAN;
            quote->fault = fault_copy(&round->arena, &round->job.fault);
        }
        price_round_turn_page(round, NULL);
    }
    /* The callback may start the next round. */
    struct price_round ended = *round;
    *round = (struct price_round){0};
    client->done(client->context, &ended.quotes);
    arena_free(&ended.arena);
}

void price_client_ask(struct price_client *client, const struct machine_offer *offers, int count, prices_quoted *done,
                      void *context)
{
    struct price_round *round = &client->round;

    client->done = done;
    client->context = context;
    for (int i = 0; i < count; i++) {
        struct machine_offer offer = offers[i];
        const char **names[] = {&offer.instance_type, &offer.region, &offer.zone, &offer.os, &offer.accelerator};

        for (size_t j = 0; j < COUNT_OF(names); j++)
            *names[j] = *names[j] ? intern_in(&round->arena, *names[j]) : NULL;
        vec_add(&round->arena, &round->quotes, (struct price_quote){.offer = offer, .price = NAN});
    }
    task_start(&client->cloud->tasks, run_round, client);
}

struct price_client *price_client_open(const struct price_service *service, const struct provider_type *type,
                                       const struct provider_env *env, struct error *err)
{
    struct cloud *cloud = (struct cloud *)type->open(env, err);

    if (!cloud)
        return NULL;
    struct price_client *client = mem_zeroed(sizeof *client);
    *client = (struct price_client){.service = service, .cloud = cloud, .ops = *cloud->ops};
    client->ops.measure = NULL; /* the provider's metrics are about the calls that scale */
    cloud->ops = &client->ops;
    if (service->adapt)
        service->adapt(cloud);
    return client;
}

struct cloud *price_client_cloud(const struct price_client *client)
{
    return client->cloud;
}

void price_client_rehearse(struct price_client *client, struct rehearsal *rehearsal)
{
    client->cloud->rehearsal = rehearsal;
}

void price_client_close(struct price_client *client)
{
    if (!client)
        return;
    cloud_close(&client->cloud->provider);
    arena_free(&client->round.arena);
    arena_free(&client->page);
    free(client);
}
