#include "core/base/input.h"
#include "core/base/intern.h"
#include "core/base/reader.h"
#include "spec/unit/harness.h"

static struct reader reader;

static const cJSON *reading(const char *yaml)
{
    struct error err;
    reader = (struct reader){.arena = test_arena, .root = input_parse(test_arena, yaml, &err)};
    return reader.root;
}

TEST(reads_typed_values_and_falls_back_for_absent_ones)
{
    const cJSON *root = reading("spec: {name: web, empty: '', cpu: 0.1, memory: 1Gi, bytes: 8589934592, wait: 2m, "
                                "mode: b, tags: [x, z], none: null, at: '1970-01-01T00:01:00Z'}");

    CHECK(read_name(&reader, root, "spec.name", NULL) == intern_find("web"));
    CHECK_TEXT(read_name(&reader, root, "spec.empty", "fallback"), "fallback");
    CHECK_INT(read_quantity(&reader, root, "spec.cpu", QUANTITY_THOUSANDTHS, 0), 100);
    CHECK_INT(read_quantity(&reader, root, "spec.memory", QUANTITY_UNITS, 0), 1 << 30);
    CHECK_INT(read_quantity(&reader, root, "spec.bytes", QUANTITY_UNITS, 0), 8LL << 30);
    CHECK_INT(read_duration(&reader, root, "spec.wait", 0), 120);
    CHECK_INT(read_timestamp(&reader, root, "spec.at"), 60);
    CHECK_INT(read_choice(&reader, root, "spec.mode", (const char *const[]){"a", "b", NULL}, -1), 1);
    CHECK_INT(read_names(&reader, root, "spec.tags").count, 2);
    CHECK_INT(read_count(&reader, root, "spec.none.deeper", -1), -1);
    CHECK(read_bool(&reader, root, "status.ready", true));
    CHECK(!reader.failed);
}

TEST(the_first_fault_is_kept_with_its_path_and_line)
{
    const cJSON *root = reading("spec:\n  containers:\n  - {name: a}\n  - name: b\n    cpu: lots\n  - {cpu: []}\n");

    json_each (container, read_objects(&reader, root, "spec.containers"))
        CHECK_INT(read_quantity(&reader, container, "cpu", QUANTITY_UNITS, 5), 5);
    CHECK_CONTAINS(reader.error.message, "spec.containers[1].cpu: \"lots\" is not a quantity");
    CHECK_INT(reader.line, 5);
}

TEST(each_fault_says_what_was_expected)
{
    read_required_name(&reader, reading("a: {}"), "a.name");
    CHECK_TEXT(reader.error.message, "a.name: is required");
    read_name(&reader, reading("a: yes"), "a", NULL);
    CHECK_TEXT(reader.error.message, "a: expected text, found true or false; put it in quotes");
    read_int(&reader, reading("a: [1]"), "a.b.c", 0);
    CHECK_TEXT(reader.error.message, "a: expected a mapping, found a list");
    read_int(&reader, reading("a: 3000000000"), "a", 0);
    CHECK_CONTAINS(reader.error.message, "is not a whole number that fits 32 bits");
    read_count(&reader, reading("a: -1"), "a", 0);
    CHECK_TEXT(reader.error.message, "a: -1 is negative");
    read_duration(&reader, reading("a: 30"), "a", 0);
    CHECK_TEXT(reader.error.message, "a: a duration needs a unit, as in 30s");
    read_objects(&reader, reading("a: [{}, 1]"), "a");
    CHECK_TEXT(reader.error.message, "a[1]: expected a mapping, found a number");
    read_choice(&reader, reading("a: c"), "a", (const char *const[]){"x", "z", NULL}, 0);
    CHECK_TEXT(reader.error.message, "a: \"c\" is not one of x, z");
    read_expect_keys(&reader, reading("maxSise: 1"), "minSize", "maxSize");
    CHECK_TEXT(reader.error.message, "maxSise: unknown field; did you mean maxSize?");
}
