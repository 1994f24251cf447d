/* Asking a cloud what its machines cost. A price client is a second instance of the provider, with connections,
 * credentials and throttling of its own, so that nothing a price service does can hold back the calls that scale. */
#pragma once

#include "core/cluster/pricing.h"
#include "providers/common/cloud.h"

/* Catalogues are read in pages of at most this size, and each page is freed before the next is asked for. */
enum { LARGEST_PRICE_PAGE = 2 << 20 };

/* A question and its answer. */
struct price_quote {
    struct machine_offer offer;
    double price;         /* for an hour; NaN if there is none */
    const char *currency; /* with a price */
    struct fault fault;   /* without a price: why. FAULT_MISSING concerns this offer alone */
};

typedef VEC(struct price_quote) price_quote_list;

/* One round of questions. */
struct price_round {
    struct cloud_job job; /* its arena is emptied before each quote, and by price_round_turn_page */
    struct arena arena;   /* lasts for the round */
    price_quote_list quotes;
    void *catalogue; /* for the service's own use; NULL at first */
};

struct price_service {
    const char *provider;
    const char *on_demand_source, *spot_source; /* the names that users see */
    double spot_lifetime;                       /* seconds until a spot price is asked for again */
    bool spot_by_zone;
    /* Optional. Adjusts the client's own instance of the provider. */
    void (*adapt)(struct cloud *cloud);
    /* Sets the price, and the currency unless it is USD. The offer's strings hold only letters, digits and "._-". */
    bool (*quote)(struct price_round *round, struct price_quote *quote);
};

/* For a service: */

/* Frees everything in the job's arena, and moves the pager's token out of the way first. */
void price_round_turn_page(struct price_round *round, struct pager *pager);
/* Fails the job because the cloud has no price for this offer. Returns false. */
bool price_not_listed(struct cloud_job *job, const char *why);
/* Fails the job because the public price service may not be used, and `variable` names no other. Returns false. */
bool price_endpoint_unknown(struct cloud_job *job, const char *variable);
/* The URL in `variable`, or else `public_url`, which is NULL if this is not the public cloud. */
[[nodiscard]] const char *price_endpoint(struct cloud_job *job, const char *variable, const char *public_url);
/* Sets the quote's price from one of a reply's rows, unless the price is not above zero. Fails if an earlier row had
 * another price, since either could be the wrong one. */
[[nodiscard]] bool price_take_row(struct cloud_job *job, struct price_quote *quote, double price);

/* For the core: */

/* The quotes are valid only during the callback, which must not close the client. */
typedef void prices_quoted(void *context, const price_quote_list *quotes);

/* Sends nothing. `env` must outlive the client. */
[[nodiscard]] struct price_client *price_client_open(const struct price_service *service,
                                                     const struct provider_type *type, const struct provider_env *env,
                                                     struct error *err);
/* Has the answers to the client's calls recorded in `rehearsal`, which must outlive the client. */
void price_client_rehearse(struct price_client *client, struct rehearsal *rehearsal);
/* Drops a round that is under way, without its callback. NULL is accepted. */
void price_client_close(struct price_client *client);
/* The client's instance of the provider, for a service that reads whole price lists in tasks of its own. */
struct cloud *price_client_cloud(const struct price_client *client);
/* Copies the offers. One round at a time. */
void price_client_ask(struct price_client *client, const struct machine_offer *offers, int count, prices_quoted *done,
                      void *context);
