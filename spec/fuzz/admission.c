/* The webhook's answers. An input is objects for the cluster, which tenants write too, and AdmissionReviews. */
#include <string.h>

#include "core/act/vpa/pod_review.h"
#include "core/base/base64.h"
#include "core/base/input.h"
#include "core/base/text.h"
#include "core/cluster/vpa/vpa_index.h"
#include "spec/fuzz/fuzz.h"

static void check_patch(struct arena *arena, const char *encoded)
{
    size_t length;
    struct error err;
    const char *text = base64_decode(arena, encoded, &length);
    const cJSON *patch = text ? json_parse(arena, text, length, &err) : NULL;

    PROPERTY(cJSON_IsArray(patch));
    json_each (step, patch) {
        const char *path = json_text(step, "path");
        PROPERTY(text_equal(path, "/metadata/annotations") ||
                 (text_starts_with(path, "/spec/") && strstr(path, "ontainers/") && strstr(path, "/resources")));
    }
}

static void review(const struct cluster *cluster, const struct document *request)
{
    struct vpa_index index = {0};
    const char *uid = json_text(request->value, "request.uid");

    vpa_index_build(&index, cluster);
    const cJSON *answer =
        review_admission(
            request->arena,
            &(struct reviewer){
                cluster, &index,
                .settings = &(struct settings){.own_vpas = true,
                                               .feature_gates = {(const char *[]){"CPUStartupBoost=true"}, 1, 1}}},
            request->value)
            .answer;
    PROPERTY(!answer || (json_true(answer, "response.allowed") && text_equal(json_text(answer, "response.uid"), uid)));
    if (json_text(answer, "response.patch"))
        check_patch(request->arena, json_text(answer, "response.patch"));
    vpa_index_free(&index);
}

static bool take(void *cluster, const struct document *document, struct error *err)
{
    enum kind kind = kind_find(json_text(document->value, "apiVersion"), json_text(document->value, "kind"));

    (void)err;
    if (kind == KIND_COUNT)
        review(cluster, document);
    else
        cluster_put(cluster, kind, document->value, NULL);
    return true;
}

void fuzz_admission(const struct fuzz_input *input)
{
    struct cluster cluster = {0};
    struct error err = {""};

    PROPERTY(input_read_text(input->bytes, input->length, take, &cluster, &err) || *err.message);
    cluster_free(&cluster);
}
