/* The volume filter's view of a pod class: its claims and their volumes, looked up once. */
#pragma once

#include "core/cluster/label_index.h"
#include "core/fit/filters.h"

/* A claim that waits for its first pod before it gets a volume. */
struct delayed_claim {
    const struct claim *claim;
    const struct storage_class *class;
    const struct persistent_volume *reserved; /* the volume whose claimRef names it, or NULL */
    struct claim_binding *binding;            /* shared by all pods that mount the claim */
    bool tracked;                             /* its driver reports capacity */
};

struct volumes_snapshot {
    struct map attachments_by_node; /* for volume_sharing.c */
    bool attachments_indexed;
    struct label_index *classes_by_claim; /* for volume_sharing.c too: the pod classes that mount each claim */
    int pod_classes_indexed;
    label_bucket_list found;
    struct map supply_by_class;  /* for volume_supply.c */
    struct map binding_by_claim; /* for volume_binding.c */
    struct {
        const struct storage_class *class;
        const struct labels *labels;
        const struct supply *supply;
    } last_imagined; /* the last answer of supply_of for an imagined node without local storage */
};

struct volumes_class {
    const char *problem; /* why no node will do, or NULL */
    VEC(const struct persistent_volume *) bound;
    VEC(const struct persistent_volume *) zoned; /* those of `bound` whose zone labels the scheduler heeds */
    VEC(struct delayed_claim) delayed;           /* smallest first, each once */
    VEC(const struct storage_class *) immediate; /* of claims that are yet to be created, and will not wait for a pod */
    string_list required_drivers;                /* those of `attached` that have preventPodSchedulingIfMissing */
    VEC(struct disk) attached;                   /* what counts against a CSI driver's limit, each once */

    struct map exclusive_claims; /* the set of the names of its ReadWriteOncePod claims */
};

struct volumes_snapshot *volumes_state(struct snapshot *snapshot);
struct volumes_class *volume_needs_of(struct snapshot *snapshot, struct pod_class *pod_class);
