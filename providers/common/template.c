#include "providers/common/template.h"

#include <math.h>
#include <string.h>

#include "core/base/quantity.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "providers/common/settings.h"

/* Thousandths of more than this would not fit in 64 bits. */
static const double LARGEST_AMOUNT = 1e15;

struct template template_new(struct arena *arena)
{
    return (struct template){
        .arena = arena,
        .spec = json_object(arena),
        .labels = json_object(arena),
        .taints = json_array(arena),
        .capacity = json_object(arena),
        .reserved = json_object(arena),
    };
}

void template_complain(struct template *template, const char *format, ...)
{
    vec_add(template->arena, &template->complaints, ARENA_FORMAT_ARGUMENTS(template->arena, format));
}

void template_label(struct template *template, const char *key, const char *value)
{
    if (!text_empty(key))
        json_set(template->arena, template->labels, key, json_from_text(template->arena, value));
}

void template_labels(struct template *template, const char *list)
{
    json_each (pair, pairs_parse(template->arena, list, ',')) {
        if (!pair->valuestring)
            template_complain(template, "the label \"%s\" is ignored: expected KEY=VALUE", pair->string);
        template_label(template, pair->string, pair->valuestring);
    }
}

void template_taint(struct template *template, const char *key, const char *setting)
{
    struct arena *arena = template->arena;
    const char *colon = setting ? strrchr(setting, ':') : NULL;

    if (!colon || text_empty(key) || !text_is_any(colon + 1, "NoSchedule", "PreferNoSchedule", "NoExecute")) {
        template_complain(template,
                          "the taint \"%s\" is ignored: \"%s\" does not end in :NoSchedule, :PreferNoSchedule or "
                          ":NoExecute",
                          key ? key : "", setting ? setting : "");
        return;
    }
    json_each (earlier, template->taints)
        if (text_equal(json_text(earlier, "key"), key) && text_equal(json_text(earlier, "effect"), colon + 1)) {
            json_detach(template->taints, earlier);
            break;
        }
    cJSON *taint = json_append(template->taints, json_object(arena));
    json_put_text(arena, taint, "key", key);
    json_put_text(arena, taint, "value", arena_strndup(arena, setting, (size_t)(colon - setting)));
    json_put_text(arena, taint, "effect", colon + 1);
}

void template_taints(struct template *template, const char *list)
{
    string_list taints = text_split(template->arena, list, ',');

    vec_each (part, &taints) {
        const char *taint = text_trim(template->arena, *part), *end = taint + strcspn(taint, "=:");
        if (*taint)
            template_taint(template, arena_strndup(template->arena, taint, (size_t)(end - taint)), end + (*end == '='));
    }
}

static void set_amount(struct template *template, const char *name, double amount)
{
    json_set(template->arena, template->capacity, name,
             json_from_number(template->arena, fmin(amount, LARGEST_AMOUNT)));
}

void template_resource(struct template *template, const char *name, const char *quantity)
{
    struct error err;
    int64_t thousandths;

    if (!quantity)
        return;
    if (text_empty(name) || !quantity_parse(quantity, QUANTITY_THOUSANDTHS, &thousandths, &err) || thousandths < 0) {
        template_complain(template, "the resource \"%s\" is ignored: \"%s\" is not a quantity such as 2 or 100Gi",
                          name ? name : "", quantity);
        return;
    }
    set_amount(template, name, (double)thousandths / 1000);
    vec_add(template->arena, &template->stated, arena_strdup(template->arena, name));
}

enum option_type { OPTION_FRACTION, OPTION_DURATION, OPTION_SWITCH };

static cJSON *option_value(struct arena *arena, enum option_type type, const char *text)
{
    struct error err;
    double number;

    if (type == OPTION_FRACTION)
        return text_to_number(text, &number) && number >= 0 && number <= 1 ? json_from_number(arena, number) : NULL;
    if (type == OPTION_DURATION)
        return duration_parse(text, &number, &err) && number >= 0 ? json_from_text(arena, text) : NULL;
    bool off = strcasecmp(text, "false") == 0 || text_equal(text, "0");
    return off || setting_is_true(text) ? json_from_bool(arena, !off) : NULL;
}

void template_option(struct template *template, const char *name, const char *value)
{
    static const char *const EXPECTED[] = {"a number from 0 to 1", "a duration such as 10m", "true or false"};
    static const struct {
        const char *name;
        enum option_type type;
    } OPTIONS[] = {
        {"scaleDownUtilizationThreshold", OPTION_FRACTION}, {"scaleDownGpuUtilizationThreshold", OPTION_FRACTION},
        {"scaleDownUnneededTime", OPTION_DURATION},         {"scaleDownUnreadyTime", OPTION_DURATION},
        {"maxNodeProvisionTime", OPTION_DURATION},          {"maxNodeStartupTime", OPTION_DURATION},
        {"ignoreDaemonSetsUtilization", OPTION_SWITCH},
    };
    struct arena *arena = template->arena;

    for (size_t i = 0; i < COUNT_OF(OPTIONS); i++) {
        if (strcasecmp(name, OPTIONS[i].name) != 0)
            continue;
        cJSON *parsed = value ? option_value(arena, OPTIONS[i].type, value) : NULL;
        if (parsed)
            json_set(arena, json_ensure_object(arena, template->spec, "options"), OPTIONS[i].name, parsed);
        else
            template_complain(template, "the option %s is ignored: \"%s\" is not %s", name, value ? value : "",
                              EXPECTED[OPTIONS[i].type]);
        return;
    }
    template_complain(template, "the option %s is ignored: there is none of that name", name);
}

void template_price(struct template *template, const char *price)
{
    double number;

    if (text_to_number(price, &number) && number >= 0)
        json_put_number(template->arena, template->spec, "pricePerHour", number);
    else if (price)
        template_complain(template, "the price is ignored: \"%s\" is not a number such as 0.096", price);
}

static void take_template_tag(struct template *template, const char *tag, const char *value)
{
    const char *slash = strchr(tag, '/'), *name = slash ? slash + 1 : "";

    if (text_starts_with(tag, "label/"))
        template_label(template, name, value);
    else if (text_starts_with(tag, "taint/"))
        template_taint(template, name, value);
    else if (text_starts_with(tag, "resources/"))
        template_resource(template, name, value);
    else if (text_starts_with(tag, "autoscaling-options/"))
        template_option(template, name, value);
    else
        template_complain(template,
                          "the template tag \"%s\" is ignored: expected label, taint, resources or "
                          "autoscaling-options",
                          tag);
}

bool template_take_tag(struct template *template, const char *key, const char *value)
{
    if (text_starts_with(key, TEMPLATE_TAG))
        take_template_tag(template, key + strlen(TEMPLATE_TAG), value);
    else if (text_equal(key, PRICE_TAG))
        template_price(template, value);
    else
        return false;
    return true;
}

void template_default_label(struct template *template, const char *key, const char *value)
{
    if (!text_empty(value) && !json_member(template->labels, key))
        template_label(template, key, value);
}

void template_default_resource(struct template *template, const char *name, double amount)
{
    if (amount > 0 && !json_member(template->capacity, name))
        set_amount(template, name, amount);
}

void template_place(struct template *template, const char *region, const char *zone)
{
    template_default_label(template, "topology.kubernetes.io/region", region);
    template_default_label(template, "topology.kubernetes.io/zone", zone);
}

void template_machine(struct template *template, const char *name, const cJSON *type)
{
    template_default_label(template, "node.kubernetes.io/instance-type", name);
    template_default_label(template, "kubernetes.io/arch", json_text(type, "arch"));
    template_default_resource(template, "cpu", json_number(type, "cpus", 0));
    template_default_resource(template, "memory", json_number(type, "memory", 0));
    template_default_resource(template, "nvidia.com/gpu", json_number(type, "gpus", 0));
}

void template_spot(struct template *template, bool spot)
{
    json_put_bool(template->arena, template->spec, "spot", spot);
}

static double amount_in(const cJSON *amounts, const char *resource)
{
    return json_number(json_member(amounts, resource), "", 0);
}

void template_reserve(struct template *template, const char *resource, double amount)
{
    json_set(template->arena, template->reserved, resource,
             json_from_number(template->arena, amount_in(template->reserved, resource) + fmax(amount, 0)));
}

void template_default_reserve(struct template *template, const char *resource, double amount)
{
    if (!string_list_has(&template->stated, resource))
        template_reserve(template, resource, amount);
}

void template_default_reserve_cpu(struct template *template, const struct cpu_step *steps)
{
    double cores = template_capacity(template, "cpu"), below = 0;

    for (; below < cores; steps++) {
        template_default_reserve(template, "cpu", (fmin(cores, steps->up_to) - below) * steps->share);
        below = steps->up_to;
    }
}

void template_default_reserve_memory(struct template *template, double kubelet_bytes)
{
    template_default_reserve(template, "memory",
                             kubelet_bytes + 100 * MEBIBYTE + template_capacity(template, "memory") / 64);
}

double template_capacity(const struct template *template, const char *resource)
{
    return amount_in(template->capacity, resource);
}

cJSON *machine_type_new(struct arena *arena, double cpus, double memory_bytes, double gpus, const char *arch)
{
    cJSON *type = json_object(arena);

    json_put_number(arena, type, "cpus", cpus);
    json_put_number(arena, type, "memory", floor(memory_bytes));
    json_put_number(arena, type, "gpus", gpus);
    json_put_text(arena, type, "arch", arch);
    return cpus > 0 && memory_bytes > 0 ? type : NULL;
}

static cJSON *quantity_of(struct arena *arena, const char *resource, double amount)
{
    if (text_equal(resource, "cpu"))
        return json_from_text(arena, quantity_format_thousandths(arena, llround(amount * 1000)));
    return json_from_text(arena, arena_printf(arena, "%.0f", floor(amount)));
}

cJSON *template_finish(struct template *template)
{
    struct arena *arena = template->arena;

    if (template_capacity(template, "cpu") <= 0 || template_capacity(template, "memory") <= 0)
        return template->spec;
    template_default_label(template, "kubernetes.io/os", "linux");
    template_default_label(template, "kubernetes.io/arch", "amd64");
    template_default_resource(template, "pods", DEFAULT_MAX_PODS);

    cJSON *node = json_ensure_object(arena, template->spec, "template");
    json_put(arena, node, "metadata.labels", template->labels);
    json_put(arena, node, "spec.taints", template->taints);
    cJSON *capacity = json_ensure_object(arena, node, "status.capacity");
    cJSON *allocatable = json_ensure_object(arena, node, "status.allocatable");
    json_each (amount, template->capacity) {
        const char *resource = amount->string;
        double usable = fmax(amount->valuedouble - amount_in(template->reserved, resource), 0);
        json_set(arena, capacity, resource, quantity_of(arena, resource, amount->valuedouble));
        json_set(arena, allocatable, resource, quantity_of(arena, resource, usable));
    }
    return template->spec;
}
