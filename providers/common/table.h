/* The groups as last read, and the one place from which the core is called: always from the loop, never from a task,
 * and with every changed group published before any result. */
#pragma once

#include "providers/common/drift.h"
#include "providers/common/pending_writes.h"

/* One group, with its writes and what the core was last told about it. */
struct table_entry {
    struct cloud *cloud;
    char *id;
    bool is_offering; /* of a Fleet: the provider reads and writes it itself, and refresh.c leaves it alone */
    bool locked;      /* by the job that is reading or writing the group */

    struct arena arena; /* holds `group` */
    struct cloud_group group;
    double read_at;      /* when its machines were last listed; 0 if never */
    bool read_again;     /* at the next scan */
    char *spec;          /* JSON text, from template_finish */
    char *complaints;    /* the template's warnings, as last logged */
    char *no_template;   /* why it has no template, if a call failed */
    uint64_t published;  /* a hash of the object that the core has */
    double published_at; /* when that object last changed */
    bool changed;
    struct drift_verdicts drift;

    struct write *writes; /* waiting or under way, oldest first; writes.c owns the list */
    uint64_t written;     /* the table's `writes_ended` after this group's last write */
    double watermark;
    struct throttle throttle; /* for limits that the cloud sets on this group alone */
    struct pending_writes pending;
};

struct callback {
    provider_done *done;
    void *context;
};

struct group_table {
    const struct provider_env *env;
    struct map entries; /* by id */
    uint64_t writes_ended;
    double list_at; /* when the next listing is due, if nothing is changing */
    struct callback refreshed;

    struct arena outbox;    /* holds the two lists below, which have yet to be delivered */
    string_list withdrawn;  /* groups' ids */
    string_list catalogs;   /* JSON text */
    struct report *reports; /* oldest first */
    ev_timer delivery;
};

struct group_table *table_open(const struct provider_env *env);
void table_close(struct group_table *table);

/* Makes the entry if there is none. */
struct table_entry *table_enter(struct cloud *cloud, const char *id);
/* Frees an entry that no job is using. */
void table_withdraw(struct group_table *table, struct table_entry *entry);
/* Schedules the publication of an InstanceCatalog. */
void table_publish_catalog(struct group_table *table, const cJSON *catalog);
/* Calls back with a copy of `fault`, or with success if that is NULL. */
void table_report(struct group_table *table, struct callback callback, const struct fault *fault);

/* Follows the group's operations, lists its machines unless the description is whole, and corrects the reading for our
 * pending writes. */
[[nodiscard]] bool entry_complete(struct cloud_job *job, struct table_entry *entry, struct cloud_group *group);
/* Keeps a copy of the reading, and schedules its publication. */
void entry_store(struct table_entry *entry, const struct cloud_group *group);
/* Keeps the last reading, but has the core leave the group alone. */
void entry_distrust(struct table_entry *entry, const char *problem);

/* A write that the core asked for. One allocation, released with free(). */
struct write {
    struct write *next;
    enum write_kind kind;
    struct callback callback;
    int count;
    const char *provider_id;
};
