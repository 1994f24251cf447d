/* The stored form of remembered templates. */
#include <string.h>

#include "core/base/input.h"
#include "core/base/text.h"
#include "core/base/yaml.h"
#include "core/cluster/devices/slice_json.h"
#include "core/plan/stored_templates.h"
#include "spec/unit/harness.h"

TEST(the_sample_of_version_1_is_restored_whole)
{
    static const char GROUP[] = "{\"metadata\":{\"name\":\"gpu\"},\"spec\":{\"minSize\":0,\"maxSize\":1}}";
    struct error err;
    struct history history = {0};
    struct cluster cluster = {0};
    const char *sample = input_load_text(test_arena, "spec/formats/remembered-templates-v1.json", 1 << 20, &err);

    REQUIRE(sample);
    CHECK(stored_templates_restore(&history, sample, &err));
    CHECK(!stored_templates_write(test_arena, &history, &cluster));
    cluster_put(&cluster, KIND_NODE_GROUP, json_parse(test_arena, GROUP, strlen(GROUP), &err), NULL);
    CHECK_TEXT(stored_templates_write(test_arena, &history, &cluster), text_trim(test_arena, sample));
    history_free(&history);
    cluster_free(&cluster);
}

TEST(slices_that_are_too_large_are_left_out_alone)
{
    static const char GROUP[] = "{\"metadata\":{\"name\":\"gpu\"},\"spec\":{\"minSize\":0,\"maxSize\":1}}";
    struct error err;
    struct history history = {0};
    struct cluster cluster = {0};
    const char *sample = input_load_text(test_arena, "spec/formats/remembered-templates-v1.json", 1 << 20, &err);

    REQUIRE(sample && stored_templates_restore(&history, sample, &err));
    struct remembered_template *template = &history_group(&history, "gpu")->template;
    REQUIRE(template->slices.count == 1);
    const struct resource_slice *slice = template->slices.items[0];
    while (template->slices.count < 200)
        vec_add(&template->arena, &template->slices, slice);
    cluster_put(&cluster, KIND_NODE_GROUP, json_parse(test_arena, GROUP, strlen(GROUP), &err), NULL);
    const char *text = stored_templates_write(test_arena, &history, &cluster);
    CHECK_CONTAINS(text, "staticPods");
    CHECK(!strstr(text, "resourceSlices"));
    history_free(&history);
    cluster_free(&cluster);
}

TEST(a_slice_is_stored_with_its_newer_features)
{
    static const char SLICE[] =
        "{metadata: {name: s}, spec: {driver: d, nodeName: a, pool: {name: a}, skipNodeOperations: ['*'], devices: [{"
        "name: gpu, attributes: {bus: {ints: [1, 2]}},"
        "consumesCounters: [{counterSet: c, counters: {slots: {value: 1}}, compatibilityGroups: [g, h]}],"
        "nodeAllocatableResources: {cpu: {mapping: {capacityKey: x/cores, capacityMultiplier: 2},"
        "overhead: {perPod: 3, perContainer: 4}}}}]}}";
    struct error err;
    struct resource_slice first = {.object.name = "s"}, slice = {0};
    struct reader reader = {.arena = test_arena, .root = yaml_parse(test_arena, SLICE, YAML_REFUSE_REPEATS, &err)};

    REQUIRE(reader.root);
    resource_slice_decode(&reader, reader.root, &first);
    reader.root = resource_slice_to_json(test_arena, &first);
    resource_slice_decode(&reader, reader.root, &slice);
    REQUIRE(!reader.failed && slice.devices.count == 1 && slice.devices.items[0].node_costs.count == 1);
    const struct device *device = &slice.devices.items[0];
    const struct device_node_cost *cost = &device->node_costs.items[0];
    CHECK(slice.skips_node_operations);
    CHECK(device->cel.attributes[0].value.length == 2 && device->cel.attributes[0].value.items[1].integer == 2);
    CHECK(text_equal(device->consumes.items[0].groups[1], "h"));
    CHECK(text_equal(cost->capacity.domain, "x") && text_equal(cost->capacity.name, "cores"));
    CHECK(cost->mapped == 2000 && cost->per_pod == 3000 && cost->per_container == 4000);
}

TEST(another_version_or_a_faulty_entry_restores_nothing)
{
    struct error err;
    struct history history = {0};

    CHECK(!stored_templates_restore(&history, "{\"version\":2}", &err));
    CHECK_CONTAINS(err.message, "version");
    CHECK(!stored_templates_restore(&history, "{\"version\":1,\"groups\":[{\"name\":\"a\"},7]}", &err));
    CHECK_INT(history.groups.count, 0);
    history_free(&history);
}
