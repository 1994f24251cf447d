#include "providers/aws/fleet_holds.h"

#include <stdio.h>
#include <string.h>

#include "core/base/text.h"
#include "core/base/times.h"
#include "providers/aws/api.h"

enum { HOLD_LASTS = 120 }; /* seconds */
enum { MOST_STRIKES = 3, LONGEST_QUOTA = 32 };

struct strikes {
    int count;
    char fleet[];
};

static bool is_about_the_fleet(const struct fault *fault)
{
    static const char *const STARTS[] = {
        "InvalidLaunchTemplate", "InvalidAMI",         "InvalidSubnet", "InvalidGroup",        "InvalidKey",
        "UnauthorizedOperation", "AuthFailure",        "OptInRequired", "PendingVerification", "Blocked",
        "MaxFleetCountExceeded", "VolumeLimitExceeded"};

    for (size_t i = 0; i < COUNT_OF(STARTS); i++)
        if (text_starts_with(fault->code, STARTS[i]))
            return true;
    return fault->kind == FAULT_DENIED || fault->kind == FAULT_CREDENTIALS || fault->maybe_done;
}

/* EC2 has one vCPU quota for the standard families and one for each other kind, each for spot and for on-demand. */
static void name_quota(char name[LONGEST_QUOTA], const struct machine_offer *offer)
{
    static const char *const OTHERS[][2] = {{"dl", "dl"},   {"f", "f"}, {"g", "g"},     {"vt", "g"}, {"hpc", "hpc"},
                                            {"inf", "inf"}, {"p", "p"}, {"trn", "trn"}, {"u", "u"},  {"x", "x"}};
    const char *kind = "standard";

    for (size_t i = 0; i < COUNT_OF(OTHERS); i++)
        if (text_starts_with(offer->instance_type, OTHERS[i][0]))
            kind = OTHERS[i][1];
    snprintf(name, LONGEST_QUOTA, "%s %s", kind, offer->spot ? "spot" : "on-demand");
}

/* Takes over the hold's `zone` and `quota`. */
static void add(struct fleet_holds *holds, const char *fleet, const char *reason, struct fleet_hold hold)
{
    hold.fleet = mem_strdup(fleet);
    hold.reason = mem_strdup(reason);
    hold.until = clock_steady() + HOLD_LASTS;
    vec_push(&holds->all, hold);
    holds->revision++;
}

void fleet_holds_add(struct fleet_holds *holds, const char *fleet, const char *reason)
{
    add(holds, fleet, reason, (struct fleet_hold){.whole = true});
}

void fleet_holds_note(struct fleet_holds *holds, const char *fleet, const struct machine_offer *offer, double cpus,
                      const struct fault *fault)
{
    char quota[LONGEST_QUOTA];

    if (!fault) {
        free(map_remove(&holds->strikes, fleet));
    } else if (fault_is_delay(fault) || aws_code_is_lack_of_capacity(fault->code)) {
        return;
    } else if (text_is_any(fault->code, "VcpuLimitExceeded", "MaxSpotInstanceCountExceeded", "InstanceLimitExceeded")) {
        /* A smaller type may still fit under the quota. */
        name_quota(quota, offer);
        add(holds, fleet, fault->message, (struct fleet_hold){.quota = mem_strdup(quota), .cpus = cpus});
    } else if (text_equal(fault->code, "InsufficientFreeAddressesInSubnet")) {
        add(holds, fleet, fault->message, (struct fleet_hold){.zone = mem_strdup(offer->zone)});
    } else if (text_equal(fault->code, "AuthFailure.ServiceLinkedRoleCreationNotPermitted") && offer->spot) {
        add(holds, fleet, fault->message, (struct fleet_hold){.spot = true});
    } else {
        struct strikes *strikes = map_ensure_keyed(&holds->strikes, struct strikes, fleet, fleet);
        if (++strikes->count >= MOST_STRIKES || is_about_the_fleet(fault))
            fleet_holds_add(holds, fleet, fault->message);
    }
}

static bool covers(const struct fleet_hold *hold, const struct machine_offer *offer, double cpus)
{
    char quota[LONGEST_QUOTA];

    if (hold->zone)
        return text_equal(hold->zone, offer->zone);
    if (hold->spot)
        return offer->spot;
    name_quota(quota, offer);
    return text_equal(hold->quota, quota) && cpus >= hold->cpus;
}

const char *fleet_holds_find(const struct fleet_holds *holds, const char *fleet, const struct machine_offer *offer,
                             double cpus)
{
    vec_each (hold, &holds->all)
        if (text_equal(hold->fleet, fleet) && (offer ? !hold->whole && covers(hold, offer, cpus) : hold->whole))
            return hold->reason;
    return NULL;
}

static void drop_until(struct fleet_holds *holds, double instant)
{
    int kept = 0;

    vec_each (hold, &holds->all) {
        if (hold->until > instant) {
            holds->all.items[kept++] = *hold;
            continue;
        }
        free(hold->fleet);
        free(hold->reason);
        free(hold->zone);
        free(hold->quota);
        holds->revision++;
    }
    holds->all.count = kept;
}

void fleet_holds_expire(struct fleet_holds *holds)
{
    drop_until(holds, clock_steady());
}

void fleet_holds_free(struct fleet_holds *holds)
{
    drop_until(holds, clock_steady() + HOLD_LASTS);
    vec_free(&holds->all);
    map_free_values(&holds->strikes);
}
