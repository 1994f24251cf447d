/* Our recent writes to one group. A cloud's reads can lag behind its writes, and some writes end minutes
 * after they were accepted; until then, each reading of the group is corrected to show them. */
#pragma once

#include "providers/common/cloud.h"

/* Zeroed at first. */
struct pending_writes {
    struct arena arena;
    double trusted_until;      /* until then, `target`, `replaced_targets` and `removed` overrule a reading */
    int target;                /* after our last write */
    VEC(int) replaced_targets; /* targets before our writes; a reading that shows one is out of date */
    string_list removed;       /* provider ids */
    VEC(struct operation) operations;
    int ordered;          /* the lowest target, while an order is pending or the core has yet to cancel it */
    struct fault failure; /* of an order, if its message is set */
    double failed_at;
    int cancelled; /* machines that the cloud's size still counts, though their order is cancelled */
    int excess;    /* machines that the last order retried besides its own, and that nobody wants */
    int refused;   /* how many machines the orders that the cloud reported as failed were for */
    double refused_at;
    VEC(struct failed_deletion) failed_deletions;
};

enum write_kind { WRITE_GROW, WRITE_REMOVE, WRITE_CANCEL };

/* Records a write that the cloud accepted, and applies it to `group`, which is the reading that preceded it. */
void pending_writes_record(struct pending_writes *pending, enum write_kind kind, const struct group_write *change,
                           struct cloud_group *group);
/* Asks the cloud how far each pending operation has got. An operation stays pending if the cloud does not answer. */
void pending_writes_follow(struct cloud_job *job, struct pending_writes *pending, const char *group);
/* Works out a reading's `target`, and corrects the reading: machines that we removed count as Deleting, a size from
 * before our last write gives way to the size that we wrote, and failed orders and deletions are reported. */
void pending_writes_correct(struct cloud_job *job, struct pending_writes *pending, struct cloud_group *group);
/* For a cloud that keeps cancelled orders: raises `size`, a new order's total, to the least that can be written without
 * the risk that the cloud deletes a machine. Fails if the order must wait. */
[[nodiscard]] bool pending_writes_fit_order(struct cloud_job *job, const struct pending_writes *pending,
                                            const struct cloud_group *group, int *size);
/* Whether an operation is still pending, or an order's failure is still being reported. */
bool pending_writes_are_open(const struct pending_writes *pending);
