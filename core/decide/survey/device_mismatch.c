#include "core/decide/survey/device_mismatch.h"

#include "core/base/text.h"
#include "core/decide/survey/node_devices.h"
#include "core/fit/device_needs.h"
#include "core/fit/devices.h"

/* A node may name any number of drivers, and each would be a series of the metric. */
enum { MOST_DRIVERS = 100 };

static int count_devices(const struct slice_list *slices, const char *driver)
{
    int count = 0;

    for (int i = 0; slices && i < slices->count; i++)
        if (slices->items[i]->driver == driver)
            count += slices->items[i]->devices.count;
    return count;
}

static bool is_first_of_its_driver(const struct slice_list *slices, int index)
{
    return !slices_have_driver(&(struct slice_list){slices->items, index, index}, slices->items[index]->driver);
}

/* NULL if the driver is new and the plan has MOST_DRIVERS already. */
static struct device_mismatch *find_or_add(const struct decision *decision, const char *driver)
{
    struct plan *plan = decision->plan;

    vec_each (known, &plan->device_mismatches)
        if (text_equal(known->driver, driver))
            return known;
    if (plan->device_mismatches.count == MOST_DRIVERS)
        return NULL;
    vec_add(decision->out, &plan->device_mismatches,
            (struct device_mismatch){.driver = decision_text(decision, driver)});
    return vec_last(&plan->device_mismatches);
}

static void compare_driver(const struct decision *decision, const char *driver, const struct slice_list *promised,
                           const struct slice_list *published)
{
    struct device_mismatch *total = find_or_add(decision, driver);

    if (!total)
        return;
    int surplus = slices_count_pools(published, driver) - slices_count_pools(promised, driver);

    total->missing += MAX_OF(-surplus, 0);
    total->extra += MAX_OF(surplus, 0);
    total->resized += !surplus && count_devices(published, driver) != count_devices(promised, driver);
}

void count_device_mismatches(const struct decision *decision, const struct known_group *group)
{
    const struct slice_list *promised = group->facts.slices;

    if (!group->facts.template || !devices_are_readable(decision->cluster))
        return;
    vec_each (member, &group->members) {
        const struct slice_list *published = (*member)->facts.slices;

        if ((*member)->state != NODE_READY)
            continue;
        for (int i = 0; promised && i < promised->count; i++)
            if (is_first_of_its_driver(promised, i))
                compare_driver(decision, promised->items[i]->driver, promised, published);
        for (int i = 0; published && i < published->count; i++)
            if (is_first_of_its_driver(published, i) && !slices_have_driver(promised, published->items[i]->driver))
                compare_driver(decision, published->items[i]->driver, promised, published);
    }
}
