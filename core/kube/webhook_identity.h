/* The certificate that the webhook serves: from mounted files, or else from the Secret that the replicas share. */
#pragma once

#include "core/cluster/settings.h"
#include "core/kube/watch.h"
#include "core/net/certificate.h"

/* A zeroed struct is closed. It must not move once open. */
struct webhook_identity {
    const struct settings *settings;
    struct watch *watch; /* NULL with files */
    bool listed;

    /* The last good ones, which outlast a fault; NULL until there are any. */
    struct key_pair pair;
    const char *authority; /* what the API server is to trust */
    unsigned generation;   /* rises when they change */
    struct arena arena;

    uint64_t source_hash; /* of the texts last seen, good or not */
    bool faulty;          /* those are absent or unusable */
    struct error fault;
};

void webhook_identity_open(struct webhook_identity *identity, struct kube *kube, const struct settings *settings);
/* Reads the files again, if it has any. */
void webhook_identity_refresh(struct webhook_identity *identity);
void webhook_identity_close(struct webhook_identity *identity);

/* The certificate in such a Secret; NULL unless it is there with its key. */
const char *webhook_secret_certificate(struct arena *arena, const cJSON *secret);
