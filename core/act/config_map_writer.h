/* Keeps one key of a ConfigMap up to date. Only the latest text is written, and other keys are left alone. */
#pragma once

#include "core/act/update.h"

/* Set the first five fields, which it borrows, and zero the rest. */
struct config_map_writer {
    struct kube *kube;
    const char *namespace, *name, *key;
    void (*written)(const cJSON *config_map); /* may be NULL */

    char *text, *stamp;
    bool behind; /* the text has yet to be written */
    bool failing;
    double paused_until; /* steady clock */
    struct update *update;
};

/* `stamp`, if not NULL, goes in the last-updated annotation. Both are copied. */
void config_map_write(struct config_map_writer *writer, const char *text, const char *stamp);
/* Tries again if the last write failed. */
void config_map_catch_up(struct config_map_writer *writer);
void config_map_writer_close(struct config_map_writer *writer);
