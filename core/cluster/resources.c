#include "core/cluster/resources.h"

#include <string.h>

#include "core/base/intern.h"
#include "core/base/text.h"

/* Far above any machine (1 PiB), and low enough that thousands of them add up within int64_t. */
static const int64_t LARGEST = (int64_t)1 << 50;

static int64_t add_saturating(int64_t left, int64_t right)
{
    int64_t sum;
    return __builtin_add_overflow(left, right, &sum) ? INT64_MAX : sum;
}

void amounts_sort(amounts *list)
{
    int kept = 0;

    vec_sort(list, compare_leading_strings);
    vec_each (amount, list) {
        if (kept && text_equal(list->items[kept - 1].name, amount->name))
            list->items[kept - 1].value = add_saturating(list->items[kept - 1].value, amount->value);
        else
            list->items[kept++] = *amount;
    }
    list->count = kept;
}

amounts amounts_read(struct reader *reader, const cJSON *object, const char *path)
{
    amounts list = {0};

    json_each (member, read_object(reader, object, path)) {
        int64_t value = read_quantity(reader, member, "", QUANTITY_THOUSANDTHS, 0);
        if (value < 0)
            reader_fail(reader, member, "", "must not be negative");
        vec_add(reader->arena, &list, (struct amount){intern_in(reader->arena, member->string), MAX_OF(value, 0)});
    }
    amounts_sort(&list);
    return list;
}

struct amount *amounts_find(const amounts *list, const char *name)
{
    return name ? vec_find_named(list, name) : NULL;
}

/* Gives `list` every name of `other`. A new name gets its value from `other` if `with_values`, and else zero.
 * The list first grows by the number of new names. The two sorted lists are then merged from their ends, in place. */
static void include_names(struct arena *arena, amounts *list, const amounts *other, bool with_values)
{
    const amounts before = *list;
    int new_names = 0;

    vec_each (amount, other)
        new_names += !amounts_find(&before, amount->name);
    for (int i = 0; i < new_names; i++)
        vec_add(arena, list, (struct amount){0});
    for (int own = before.count - 1, theirs = other->count - 1, to = list->count - 1; to > own; to--) {
        const struct amount *next = &other->items[theirs];
        int order = own < 0 ? -1 : strcmp(list->items[own].name, next->name);

        list->items[to] = order >= 0 ? list->items[own--] : (struct amount){next->name, with_values ? next->value : 0};
        theirs -= order <= 0;
    }
}

void amounts_default(struct arena *arena, amounts *list, const amounts *defaults)
{
    include_names(arena, list, defaults, true);
}

void amounts_add(struct arena *arena, amounts *total, const amounts *more)
{
    include_names(arena, total, more, false);
    vec_each (amount, more) {
        struct amount *sum = amounts_find(total, amount->name);
        sum->value = add_saturating(sum->value, amount->value);
    }
}

void amounts_raise(struct arena *arena, amounts *highest, const amounts *other)
{
    include_names(arena, highest, other, false);
    vec_each (amount, other) {
        struct amount *high = amounts_find(highest, amount->name);
        high->value = MAX_OF(high->value, amount->value);
    }
}

struct resources resources_from(struct arena *arena, const amounts *list)
{
    struct resources resources = {0};

    vec_each (amount, list) {
        int64_t units = MIN_OF(amount->value / 1000 + (amount->value % 1000 != 0), LARGEST);
        if (text_equal(amount->name, "cpu"))
            resources.cpu = MIN_OF(amount->value, LARGEST);
        else if (text_equal(amount->name, "memory"))
            resources.memory = units;
        else if (text_equal(amount->name, "pods"))
            resources.pods = units;
        else if (units)
            vec_add(arena, &resources.others, (struct amount){intern_in(arena, amount->name), units});
    }
    return resources;
}

int64_t resources_get(const struct resources *resources, const char *name)
{
    if (text_equal(name, "cpu"))
        return resources->cpu;
    if (text_equal(name, "memory"))
        return resources->memory;
    if (text_equal(name, "pods"))
        return resources->pods;
    const struct amount *amount = amounts_find(&resources->others, name);
    return amount ? amount->value : 0;
}

static void add_times(int64_t *total, int64_t amount, int64_t times)
{
    if (__builtin_mul_overflow(amount, times, &amount) || __builtin_add_overflow(*total, amount, total))
        *total = INT64_MAX / 2;
}

void resources_add(struct arena *arena, struct resources *total, const struct resources *more, int64_t times)
{
    add_times(&total->cpu, more->cpu, times);
    add_times(&total->memory, more->memory, times);
    add_times(&total->pods, more->pods, times);
    /* The two lists usually name the same resources, and then need no search. */
    int same = 0;
    for (; same < MIN_OF(total->others.count, more->others.count) &&
           total->others.items[same].name == more->others.items[same].name;
         same++)
        add_times(&total->others.items[same].value, more->others.items[same].value, times);
    if (same == more->others.count)
        return;
    include_names(arena, &total->others, &more->others, false);
    for (const struct amount *amount = &more->others.items[same]; amount <= vec_last(&more->others); amount++)
        add_times(&amounts_find(&total->others, amount->name)->value, amount->value, times);
}

void resources_gather(struct arena *arena, struct resources *total, const struct resources *more)
{
    resources_add(arena, total, &(struct resources){.cpu = more->cpu, .memory = more->memory, .pods = more->pods}, 1);
    vec_each (amount, &more->others)
        vec_add(arena, &total->others, *amount);
}

const char *resources_gpu_name(const struct resources *resources)
{
    vec_each (amount, &resources->others)
        if (amount->value > 0 && text_is_any(amount->name, "nvidia.com/gpu", "amd.com/gpu", "habana.ai/gaudi",
                                             "gpu.intel.com/xe", "microsoft.com/directx"))
            return amount->name;
    return NULL;
}
