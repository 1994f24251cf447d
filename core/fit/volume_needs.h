/* A crowd's claims, looked up once, for the volume filters. */
#pragma once

#include "core/fit/fit.h"

/* A claim that waits for its first pod before it gets a volume. */
struct delayed_claim {
    const struct claim *claim;
    const struct storage_class *class;
    VEC(const struct persistent_volume *) candidates; /* smallest first; or just the one reserved for it */
};

struct volume_needs {
    const char *problem; /* why no node will do, or NULL */
    VEC(const struct persistent_volume *) bound;
    VEC(const struct persistent_volume *) zoned; /* those of `bound` whose zone labels the scheduler heeds */
    VEC(struct delayed_claim) delayed;           /* smallest first */
    VEC(struct disk) attached;                   /* what counts against a CSI driver's limit, each once */

    string_list exclusive_claims;     /* the names of its ReadWriteOncePod claims */
    VEC(const struct crowd *) rivals; /* the crowds that mount one of those, this one included */
    int crowds_seen;
};

struct volume_needs *volume_needs_of(struct layout *layout, struct crowd *crowd);

/* The two halves of filter_volumes. */
enum misfit_kind volumes_check_sharing(struct layout *layout, struct crowd *crowd, const struct slot *slot);
enum misfit_kind volumes_check_binding(struct layout *layout, const struct volume_needs *needs,
                                       const struct slot *slot);
