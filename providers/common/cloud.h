/* The provider interface, implemented once for every cloud. A cloud supplies the steps below, each a few calls in
 * a row. When to ask, what to cache, and how to make a write safe is decided here:
 *
 *   refresh.c          lists the groups, and lists the machines only of groups that have changed
 *   writes.c           runs each group's writes in turn; checks whether an unanswered write was done
 *   pending_writes.c   corrects readings that do not show our writes yet, and follows the cloud's operations
 *   table.c            keeps the groups, and tells the core about them
 *
 * A reading is a group as the cloud described it at one moment. An operation is the cloud's own record of a write that
 * it has accepted and will finish later. */
#pragma once

#include "providers/common/call.h"
#include "providers/common/group.h"
#include "providers/common/memo.h"
#include "providers/common/refresh.h"
#include "providers/common/rehearsal.h"
#include "providers/common/template.h"
#include "providers/common/writes.h"
#include "providers/provider.h"

struct listing {
    VEC(struct cloud_group) groups;
    const char *incomplete; /* why groups may be missing; a missing group is kept, with this as its problem */
};

/* A group without an id makes the listing incomplete. */
void listing_add(struct cloud_job *job, struct listing *listing, struct cloud_group group);
/* Fills in `group` from the listing, by its id. */
[[nodiscard]] bool listing_pick(struct cloud_job *job, const struct listing *listing, struct cloud_group *group);

/* The arguments and results of one write to a group. */
struct group_write {
    int size;              /* for grow and shrink: the new target */
    int surplus;           /* how much of `size` the cloud's own size must leave out; see `runs_surplus` */
    machine_list machines; /* for remove */
    const char *token;     /* a UUID, the same each time that this change is sent */
    const char *operation; /* the provider sets it if the outcome must be asked for later, with `follow` */
    double *watermark;     /* see `inspect` */
};

/* The handles of the change's machines, as a JSON array. */
cJSON *change_handles(struct cloud_job *job, const struct group_write *change);

enum progress {
    PROGRESS_PENDING,
    PROGRESS_DONE,
    PROGRESS_FAILED,
    PROGRESS_PREEMPTED, /* a later operation took its place, and may or may not finish its work */
};

typedef bool cloud_write(struct cloud_job *job, const struct cloud_group *group, struct group_write *change);

struct cloud_ops {
    const char *group_noun; /* "scale set" */
    const char *list_call;  /* for messages */
    size_t size;            /* of the provider's struct, which starts with a struct cloud */
    double list_interval;   /* seconds between listings while nothing is changing */
    int most_removals;      /* machines in one call */
    bool counts_deleting;   /* the stated size may still include machines that are being deleted */
    /* A repeated removal might lower the size again, after which the cloud would choose a second machine. */
    bool removal_is_not_idempotent;
    /* A write whose answer was lost may still be running, and a second one would add to it. */
    bool never_repeats_writes;
    /* The list of machines may miss one, so the size is never lowered by count. A cancelled order stays in the cloud's
     * size, and pending_writes_correct leaves it out of the target. */
    bool keeps_cancelled_orders;
    /* While it replaces machines, the cloud runs more than its stated size and then deletes the surplus itself. The
     * target counts the surplus, but a size that is written must not. */
    bool runs_surplus;

    /* Reads the flags, files and environment into the provider's struct. */
    bool (*configure)(struct cloud *cloud, struct error *err);
    /* Optional. Frees what is not in the cloud's arena, even after a failed `configure`. */
    void (*release)(struct cloud *cloud);
    /* Optional. The id of the group that a --nodes flag names, if that is not the name itself. */
    const char *(*group_id)(struct arena *arena, const char *name, struct error *err);

    /* For call_send. `sign_in` sets the identity and the remedy even when it fails. */
    bool (*sign_in)(struct cloud_job *job, struct credentials *credentials);
    void (*sign)(struct cloud_job *job, const struct credentials *credentials, struct call *call);
    const char *error_header; /* optional: holds a refusal's code, which `read_error` then finds in the fault */
    /* Takes the code and message from a refusal's body, which may be NULL, and corrects the kind. */
    void (*read_error)(const cJSON *body, struct fault *fault);
    /* Optional. Called after each attempt at a call, for metrics. `code` is NULL if the attempt succeeded. */
    void (*measure)(const char *call, double seconds, const char *code);
    /* In place of `sign` and `read_error`, for a cloud with a client of its own: makes one attempt at a call. */
    cJSON *(*send)(struct cloud_job *job, struct call *call);

    /* Lists the named and the discovered groups, in few calls. A group that cannot be understood gets a `problem`. */
    bool (*list)(struct cloud_job *job, struct listing *listing);
    /* Reads one group, whose id is set, as `list` would. */
    bool (*describe)(struct cloud_job *job, struct cloud_group *group);
    /* Adds the machines and errors to a group that is not `whole`. `watermark` is the number that the group's last
     * `grow` stored, or 0; AWS uses it to tell that order's failures from older ones. */
    bool (*inspect)(struct cloud_job *job, struct cloud_group *group, double watermark);
    /* Called for every listing, so whatever it asks the cloud goes through memo_get. */
    bool (*build_template)(struct cloud_job *job, const struct cloud_group *group, struct template *template);
    /* Needed if machines have an `origin`; see drift.h. Like build_template, it asks the cloud through memo_get. */
    enum drift (*judge_drift)(struct cloud_job *job, const struct cloud_group *group, const cJSON *origin);

    cloud_write *grow, *remove;
    cloud_write *shrink; /* NULL if the cloud names every machine as soon as it is ordered, or keeps orders */
    /* Optional. Asks how far an operation has got. If it failed or was preempted, the job's fault says why. */
    bool (*follow)(struct cloud_job *job, const char *operation, enum progress *progress);
    /* Optional. Makes the reads of a rehearsal that are about no group. */
    void (*rehearse)(struct cloud_job *job);
};

struct named_group {
    const char *id;
    struct bounds bounds;
};

struct cloud {
    struct provider provider;
    const struct cloud_ops *ops;
    const struct provider_env *env;
    struct arena arena;            /* lasts as long as the provider */
    VEC(struct named_group) named; /* from --nodes */
    const char *ca_file;           /* `configure` may set it, to replace the system's authorities */

    struct tasks tasks;
    struct http *http;
    struct throttle throttle;
    struct credential_cache credentials;
    struct map memos;
    struct group_table *table;
    struct rehearsal *rehearsal; /* NULL except in `autoscaler doctor` */
};

/* NULL if no --nodes flag has that id. */
const struct named_group *cloud_named(const struct cloud *cloud, const char *id);
/* A form with the ids of up to `count` named groups from the `first`, as PARAMETER.1, PARAMETER.2 and so on. */
const char *cloud_named_form(struct cloud_job *job, const char *parameter, int first, int count);
/* For `configure`: fails unless there is a --nodes or a --node-group-auto-discovery flag. */
[[nodiscard]] bool cloud_needs_groups(const struct cloud *cloud, struct error *err);

struct provider *cloud_open(const struct provider_type *type, const struct cloud_ops *ops,
                            const struct provider_env *env, struct error *err);
void cloud_close(struct provider *provider);

/* Defines NAME_provider, for the registry. */
#define CLOUD_PROVIDER(NAME, OPS, GPU_LABEL)                                               \
    extern const struct provider_type NAME##_provider;                                     \
    static struct provider *open_##NAME(const struct provider_env *env, struct error *err) \
    {                                                                                      \
        return cloud_open(&NAME##_provider, &(OPS), env, err);                             \
    }                                                                                      \
    const struct provider_type NAME##_provider = {                                         \
        .name = #NAME,                                                                     \
        .gpu_label = (GPU_LABEL),                                                          \
        .open = open_##NAME,                                                               \
        .close = cloud_close,                                                              \
        .refresh = cloud_refresh,                                                          \
        .grow = cloud_grow,                                                                \
        .remove = cloud_remove,                                                            \
        .rehearse = cloud_rehearse,                                                        \
        .cancel = cloud_cancel,                                                            \
    }
