#include "core/config/feature_gates.h"

#include <string.h>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/cluster/scheduler_gates.h"

/* 1 or 0 if the entry turns that gate on or off, in one of Go's spellings; otherwise -1. */
static int read_entry(const char *entry, const char *gate)
{
    size_t length = strlen(gate);

    entry += strspn(entry, " ");
    if (strncmp(entry, gate, length) != 0 || entry[length] != '=')
        return -1;
    if (text_is_any(entry + length + 1, "true", "True", "TRUE", "t", "T", "1"))
        return 1;
    return text_is_any(entry + length + 1, "false", "False", "FALSE", "f", "F", "0") ? 0 : -1;
}

/* `gate` may be NULL. */
static bool read_gate(const struct settings *settings, const char *gate, bool on)
{
    vec_each (entry, &settings->feature_gates) {
        int value = gate ? read_entry(*entry, gate) : -1;

        on = value < 0 ? on : value;
    }
    return on;
}

bool feature_gate_is_on(const struct settings *settings, const char *gate)
{
    return read_gate(settings, gate, read_gate(settings, "AllAlpha", false));
}

/* A gate's own entry wins over that of its stage, in either order. */
static bool turns_off(const struct settings *settings, int gate)
{
    return !read_gate(settings, scheduler_gate_names[gate], read_gate(settings, scheduler_gate_stages[gate], true));
}

void feature_gates_set_schedulers(const struct settings *settings)
{
    for (int gate = 0; gate < SCHEDULER_GATE_COUNT; gate++)
        scheduler_gate_is_off[gate] = turns_off(settings, gate);
}

bool feature_gates_match_schedulers(const struct settings *settings)
{
    for (int gate = 0; gate < SCHEDULER_GATE_COUNT; gate++)
        if (scheduler_gate_is_off[gate] != turns_off(settings, gate))
            return false;
    return true;
}

/* What differs from what the entry asks for, or NULL if it has its effect. */
static const char *describe_difference(const char *entry)
{
    static const char *const others[] = {GATE_STARTUP_BOOST, GATE_PER_VPA_CONFIG, "AllAlpha", "AllBeta"};
    /* Kubernetes no longer lets these be turned off. */
    static const struct {
        const char *gate, *difference;
    } locked[] = {
        {"DynamicResourceAllocation", "resource claims are always simulated"},
        {"NodeInclusionPolicyInPodTopologySpread", "a spread constraint's node policies always count"},
        {"SidecarContainers", "a pod with a sidecar gets a node like any other"},
        {"VolumeAttributesClass", "a claim and a volume with the same attributes class still match"},
    };

    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (read_entry(entry, others[i]) >= 0)
            return NULL;
    for (int gate = 0; gate < SCHEDULER_GATE_COUNT; gate++)
        if (read_entry(entry, scheduler_gate_names[gate]) >= 0)
            return NULL;
    for (size_t i = 0; i < COUNT_OF(locked); i++)
        if (read_entry(entry, locked[i].gate) >= 0)
            return read_entry(entry, locked[i].gate) ? NULL : locked[i].difference;
    return "it is not NAME=true or NAME=false for a gate that is known to change a decision";
}

void feature_gates_warn_of_unused(const struct settings *settings)
{
    vec_each (entry, &settings->feature_gates)
        if (**entry && describe_difference(*entry))
            log_warning("--feature-gates=%s has no effect here: %s", *entry, describe_difference(*entry));
}
