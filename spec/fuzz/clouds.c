/* A provider's whole round, on any replies: sign in, list, grow, remove, cancel, list again, ask for prices.
 * An input is {"provider": NAME, "replies": a script for network.h}. "signIn" may name a setup of sign_in.c.
 * "fleet" may hold a Fleet, and "orders" the stored record of orders. */
#include <math.h>

#include "core/base/text.h"
#include "core/cluster/cluster.h"
#include "core/cluster/offerings.h"
#include "core/net/timer.h"
#include "providers/notices.h"
#include "providers/registry/registry.h"
#include "spec/fuzz/fuzz.h"
#include "spec/fuzz/network.h"
#include "spec/fuzz/sign_in.h"

#define NOWHERE "http://127.0.0.1:1"

enum { MOST_TURNS = 300, PAST_EVERY_CACHE = 61 };

static const char *const environment[][2] = {
    {"AWS_ENDPOINT_URL", NOWHERE},
    {"AWS_ENDPOINT_URL_SQS", NOWHERE},
    {"AWS_ENDPOINT_URL_SSO", NOWHERE},
    {"AWS_ENDPOINT_URL_SSO_OIDC", NOWHERE},
    {"AWS_CONTAINER_SERVICE_ENDPOINT", NOWHERE},
    {"AWS_EC2_METADATA_SERVICE_ENDPOINT", NOWHERE},
    {"CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE", NOWHERE "/compute/v1/"},
    {"CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDBILLING", NOWHERE},
    {"CLOUDSDK_AUTH_TOKEN_HOST", NOWHERE},
    {"GCE_METADATA_HOST", NOWHERE},
    {"HOSTED_RESOURCE_PROXY_URL", NOWHERE},
    {"ARM_BASE_URL_FOR_AP_CLIENT", NOWHERE},
    {"AZURE_RETAIL_PRICES_ENDPOINT", NOWHERE},
    {"AZURE_AUTHORITY_HOST", NOWHERE},
    {"AZURE_POD_IDENTITY_AUTHORITY_HOST", NOWHERE},
    {"ARM_RESOURCE_GROUP", "Shop_RG"},
    {"ARM_CLUSTER_RESOURCE_GROUP", "aks"},
    {"CLUSTER_NAME", "shop"},
    {"ALIBABA_CLOUD_ESS_ENDPOINT", NOWHERE},
    {"ALIBABA_CLOUD_ECS_ENDPOINT", NOWHERE},
    {"ALIBABA_CLOUD_VPC_ENDPOINT", NOWHERE},
    {"ALIBABA_CLOUD_STS_ENDPOINT", NOWHERE},
    {"METADATA_ENDPOINT", NOWHERE},
};

static const struct {
    const char *provider, *nodes, *discovery;
} setups[] = {
    {"aws", "0:10:web", "asg:tag=k8s.io/cluster-autoscaler/enabled"},
    {"gce", NULL, "mig:namePrefix=web,min=0,max=10"},
    {"azure", "0:10:web", "label:cluster-autoscaler-enabled=true"},
    {"alicloud", "0:10:web", NULL},
    {"clusterapi", NULL, "clusterapi:namespace=test"},
};

struct round {
    struct arena *arena;
    struct cluster cluster;
    const char *group, *machine; /* the last that were published */
    const char *receipt;
    bool answered;

    const char *orders;
    struct timer sync;
    orders_synced *synced;
    void *sync_context;
};

static void publish(void *context, const cJSON *json)
{
    struct round *round = context;

    if (text_equal(json_text(json, "kind"), "InstanceCatalog")) {
        cluster_put(&round->cluster, KIND_INSTANCE_CATALOG, json, NULL);
        offerings_update(&round->cluster);
        return;
    }
    cluster_put(&round->cluster, KIND_NODE_GROUP, json, NULL);
    offerings_update(&round->cluster);
    PROPERTY(!text_empty(json_text(json, "metadata.name")) && json_number(json, "spec.targetSize", 0) >= 0);
    round->group = arena_strdup(round->arena, json_text(json, "metadata.name"));
    json_each (instance, json_at(json, "status.instances"))
        round->machine = arena_strdup(round->arena, json_text(instance, "providerID"));
}

static void withdraw(void *context, const char *group)
{
    cluster_remove(&((struct round *)context)->cluster, KIND_NODE_GROUP, group);
}

static void answer_sync(void *context)
{
    struct round *round = context;

    round->synced(round->sync_context, round->orders, NULL);
}

static void sync_orders(void *context, const char *text, orders_synced *synced, void *sync_context)
{
    struct round *round = context;

    round->orders = text ? arena_strdup(round->arena, text) : round->orders;
    round->synced = synced;
    round->sync_context = sync_context;
    timer_start(&round->sync, 0);
}

static void done(void *context, const struct provider_result *result)
{
    PROPERTY(result->outcome == PROVIDER_OK || !text_empty(result->message));
    ((struct round *)context)->answered = true;
}

/* Paging may go on for longer than an input is worth. */
static bool await(struct round *round)
{
    round->answered = false;
    for (int turn = 0; turn < MOST_TURNS && !round->answered; turn++)
        network_turn(0.25);
    return round->answered;
}

static bool refresh(struct provider *provider, struct round *round)
{
    network_turn(PAST_EVERY_CACHE);
    provider->type->refresh(provider, done, round);
    return await(round);
}

static void received(void *context, const notice_list *notices, const char *failure)
{
    struct round *round = context;

    PROPERTY(!failure || (*failure && !notices->count));
    vec_each (notice, notices) {
        PROPERTY(!text_empty(notice->receipt) && notice->cause && isfinite(notice->deadline));
        vec_each (machine, &notice->machines)
            PROPERTY(!text_empty(*machine));
        round->receipt = arena_strdup(round->arena, notice->receipt);
    }
    round->answered = true;
}

static void play(struct provider *provider, struct round *round)
{
    if (provider->notices) {
        provider->notices->receive(provider, received, round);
        if (await(round) && round->receipt)
            provider->notices->acknowledge(provider, round->receipt);
    }
    if (!refresh(provider, round) || !round->group)
        return;
    provider->type->grow(provider, round->group, 2, done, round);
    if (!await(round) || !refresh(provider, round))
        return;
    provider->type->remove(provider, round->group, round->machine ? round->machine : "none", done, round);
    if (!await(round))
        return;
    provider->type->cancel(provider, round->group, 1, done, round);
    if (await(round))
        refresh(provider, round);
}

static void quoted(void *context, const price_quote_list *quotes)
{
    vec_each (quote, quotes)
        PROPERTY(isnan(quote->price) ? !text_empty(quote->fault.message)
                                     : quote->price > 0 && isfinite(quote->price) && quote->currency);
    ((struct round *)context)->answered = true;
}

/* Asks about the input's "offer", on demand and as spot, if it has one. */
static void ask_prices(const struct provider_type *type, const struct provider_env *env, const cJSON *offer)
{
    const struct price_service *service = price_service_of(type->name);
    struct machine_offer offers[2] = {{.instance_type = json_text(offer, "instanceType"),
                                       .region = json_text(offer, "region"),
                                       .zone = json_text(offer, "zone")}};
    struct error err;

    if (!service || !offers[0].instance_type)
        return;
    offers[1] = offers[0];
    offers[1].spot = true;
    struct price_client *client = price_client_open(service, type, env, &err);
    PROPERTY(client);
    price_client_ask(client, offers, COUNT_OF(offers), quoted, env->context);
    await(env->context);
    price_client_close(client);
}

/* Nothing of the caller's is left, so that no real credential is read. */
static void replace_environment(void)
{
    static bool replaced;

    if (replaced)
        return;
    replaced = true;
    clearenv();
    for (size_t i = 0; i < COUNT_OF(environment); i++)
        setenv(environment[i][0], environment[i][1], true);
}

void fuzz_clouds(const struct fuzz_input *input)
{
    struct error err;
    const cJSON *json = json_parse(input->arena, input->bytes, input->length, &err);
    const struct provider_type *const *type = provider_types;
    struct round round = {.arena = input->arena};
    struct provider_env env = {
        .loop = network_start(json_at(json, "replies")),
        .kube_settings = &(struct kube_settings){.server = NOWHERE, .user_agent = "fuzz"},
        .cluster = &round.cluster,
        .namespace = "kube-system",
        .cloud_config = "",
        .user_agent = "",
        .interruption_queue = json_at(json, "queue") ? "notices" : "",
        .cluster_name = json_at(json, "fleet") ? "shop" : "",
        .fetch_prices = true,
        .publish = publish,
        .sync_orders = sync_orders,
        .withdraw = withdraw,
        .context = &round,
    };

    timer_prepare(&round.sync, env.loop, answer_sync, &round);
    if (json_at(json, "orders"))
        round.orders = json_to_text(input->arena, json_at(json, "orders"));
    if (json_at(json, "fleet"))
        cluster_put(&round.cluster, KIND_FLEET, json_at(json, "fleet"), NULL);
    replace_environment();
    sign_in_choose(json_text(json, "signIn"));
    for (size_t i = 0; i < COUNT_OF(setups); i++) {
        if (!text_equal(setups[i].provider, json_text(json, "provider")))
            continue;
        while (!text_equal((*type)->name, setups[i].provider))
            type++;
        env.nodes = text_split(input->arena, setups[i].nodes, ' ');
        if (json_at(json, "pool") && text_equal(setups[i].provider, "azure"))
            env.nodes = text_split(input->arena, "0:10:mixed/Standard_D4s_v3", ' ');
        env.node_group_auto_discovery = text_split(input->arena, setups[i].discovery, ' ');
        if (json_at(json, "fleet") && (*type)->buys_fleets)
            env.nodes = env.node_group_auto_discovery = (string_list){0};
        struct provider *provider = (*type)->open(&env, &err);
        PROPERTY(provider);
        play(provider, &round);
        provider->type->close(provider);
        timer_stop(&round.sync);
        ask_prices(*type, &env, json_at(json, "offer"));
    }
    cluster_free(&round.cluster);
}
