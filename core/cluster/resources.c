#include "core/cluster/resources.h"

#include "core/base/intern.h"
#include "core/base/text.h"

/* Far above any machine (1 PiB), and low enough that thousands of them add up within int64_t. */
static const int64_t LARGEST = (int64_t)1 << 50;

amounts amounts_read(struct reader *reader, const cJSON *object, const char *path)
{
    amounts list = {0};

    json_each (member, read_object(reader, object, path)) {
        int64_t value = read_quantity(reader, member, "", QUANTITY_THOUSANDTHS, 0);
        if (value < 0)
            reader_fail(reader, member, "", "must not be negative");
        amounts_set(reader->arena, &list, intern_in(reader->arena, member->string), MAX_OF(value, 0));
    }
    return list;
}

struct amount *amounts_find(const amounts *list, const char *name)
{
    vec_each (amount, list)
        if (text_equal(amount->name, name))
            return amount;
    return NULL;
}

static struct amount *ensure(struct arena *arena, amounts *list, const char *interned_name)
{
    vec_each (amount, list)
        if (amount->name == interned_name)
            return amount;
    vec_add(arena, list, (struct amount){interned_name, 0});
    return vec_last(list);
}

void amounts_set(struct arena *arena, amounts *list, const char *interned_name, int64_t value)
{
    ensure(arena, list, interned_name)->value = value;
}

void amounts_add(struct arena *arena, amounts *total, const amounts *more)
{
    vec_each (amount, more) {
        struct amount *sum = ensure(arena, total, amount->name);
        if (__builtin_add_overflow(sum->value, amount->value, &sum->value))
            sum->value = INT64_MAX;
    }
}

void amounts_raise(struct arena *arena, amounts *highest, const amounts *other)
{
    vec_each (amount, other) {
        struct amount *high = ensure(arena, highest, amount->name);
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
    vec_sort(&resources.others, compare_leading_strings);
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
    vec_each (amount, &more->others)
        add_times(&ensure(arena, &total->others, amount->name)->value, amount->value, times);
}

const char *resources_gpu_name(const struct resources *resources)
{
    vec_each (amount, &resources->others)
        if (amount->value > 0 &&
            text_is_any(amount->name, "nvidia.com/gpu", "amd.com/gpu", "habana.ai/gaudi", "microsoft.com/directx"))
            return amount->name;
    return NULL;
}
