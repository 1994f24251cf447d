/* Builds what a NodeGroup says beyond its sizes: the Node that a new machine would register, the group's options,
 * its price, and whether it is spot. A value that makes no sense is left out, with a complaint. */
#pragma once

#include "core/base/json.h"
#include "core/base/vec.h"

/* As they are spelt where a tag may hold a slash. */
#define TEMPLATE_TAG "k8s.io/cluster-autoscaler/node-template/"
#define PRICE_TAG "autoscaler.lua/price-per-hour"

#define MEBIBYTE 1048576.0
#define GIBIBYTE (1024 * MEBIBYTE)

struct template
{
    struct arena *arena;
    cJSON *spec, *labels, *taints, *capacity;
    cJSON *reserved; /* amounts by resource, to be taken from allocatable */
    string_list complaints;
};

struct template template_new(struct arena *arena);
void template_complain(struct template *template, const char *format, ...) PRINTF_LIKE(2);

/* What the operator says. It beats the cloud's facts below, whichever comes first. NULL values change nothing. */
void template_label(struct template *template, const char *key, const char *value);
/* "key=value,..." */
void template_labels(struct template *template, const char *list);
/* `setting` is "value:Effect". */
void template_taint(struct template *template, const char *key, const char *setting);
/* "key=value:Effect,key:Effect,..." */
void template_taints(struct template *template, const char *list);
void template_resource(struct template *template, const char *name, const char *quantity);
/* `name` is Cluster Autoscaler's, in any case: "scaledownunneededtime". */
void template_option(struct template *template, const char *name, const char *value);
void template_price(struct template *template, const char *price);
/* One of the above, by its tag: PRICE_TAG, or TEMPLATE_TAG and then "label/KEY", "taint/KEY", "resources/NAME" or
 * "autoscaling-options/NAME". Returns false for any other tag. */
bool template_take_tag(struct template *template, const char *key, const char *value);

/* What the cloud says. NULL and amounts that are not positive change nothing. */
void template_default_label(struct template *template, const char *key, const char *value);
void template_default_resource(struct template *template, const char *name, double amount);
void template_place(struct template *template, const char *region, const char *zone);
/* `type` comes from machine_type_new, and may be NULL. */
void template_machine(struct template *template, const char *name, const cJSON *type);
void template_spot(struct template *template, bool spot);
/* Takes `amount` (cores, bytes or units) from what pods may use. */
void template_reserve(struct template *template, const char *resource, double amount);
/* In cores, bytes or units; 0 if it has none. */
double template_capacity(const struct template *template, const char *resource);

/* A machine type's facts, fit for a memo. NULL unless CPUs and memory are positive. `arch` may be NULL. */
cJSON *machine_type_new(struct arena *arena, double cpus, double memory_bytes, double gpus, const char *arch);

/* The members of a NodeGroup's spec. It has a template only if CPU and memory are known. */
cJSON *template_finish(struct template *template);
