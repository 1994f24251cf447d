/* Work in a forked child, the only place where policy code runs. The child reads its parent's memory in place, and
 * builds its result in an arena that the two share. The parent reads that only if the child finished. */
#pragma once

#include <sys/types.h>

#include "core/base/arena.h"
#include "core/base/confine.h"
#include "core/policy/mailbox.h"

/* Returns the result, which must lie wholly in `out`: the parent's memory moves on while the child runs. */
typedef void *child_work(void *context, struct arena *out);

/* The memory in which a child reports to its parent. guard.c and time_share.c keep the fields from `policy` on up to
 * date, so that the parent can tell which hook call ended a child. */
struct child_page {
    void *result;
    bool finished;
    volatile double progress; /* from 0 to 1, if the work reports it */
    volatile int decisions;   /* how many it has begun, if it makes several */

    volatile int policy, hook;    /* what is running; policy is -1 outside policy code */
    char subject[512], scope[96]; /* what that hook is asked about (overrun.h); empty for none */
    double cpu_seconds;           /* the CPU time that the child had used when it gave up */
    char last_words[512];         /* why the child gave up, or empty */
};

struct child {
    pid_t pid;
    int ended; /* a descriptor that turns readable when the child has exited */
    struct child_page *page;
};

/* False, with errno set, if the system refuses. The child keeps no inherited descriptor but standard error, and is
 * confined before `work` runs. If it cannot be confined it ends unfinished, with the cause in `last_words`.
 * `rights` is a set of `enum confine_right`. A child with MAY_FORK can have one child at a time. */
[[nodiscard]] bool child_start(struct child *child, unsigned rights, child_work *work, void *context);
/* Like child_start, with no rights, and the child may ask questions through `mailbox`, unless that is NULL. */
[[nodiscard]] bool child_start_asking(struct child *child, const struct mailbox *mailbox, child_work *work,
                                      void *context);
/* Blocks until the child exits, and kills it after `seconds`. Pass 0 to end it at once. */
void child_wait(struct child *child, double seconds);
/* Ends the child if it is still running, and frees its result. Safe on a zeroed struct. */
void child_free(struct child *child);

/* The running process's own page; NULL unless child_start started the process. */
extern struct child_page *child_own_page;
/* The running process's mailbox, or NULL. */
extern const struct mailbox *child_own_mailbox;
