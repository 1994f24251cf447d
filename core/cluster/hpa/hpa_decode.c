#include "core/cluster/hpa/hpa_decode.h"

#include <string.h>

#include "core/base/text.h"

/* Finding the path of a field takes a walk of the whole object, so only this many slips are named. */
enum { MAX_SLIPS = 32 };

void hpa_slip(struct reader *reader, struct hpa *hpa, const cJSON *object, const char *path, const char *message)
{
    struct reader aside = {.root = reader->root};

    if (hpa->slips.count >= MAX_SLIPS)
        return;
    reader_fail(hpa->kind == KIND_POD_AUTOSCALER ? reader : &aside, object, path, "%s", message);
    if (aside.failed)
        vec_add(reader->arena, &hpa->slips, arena_strdup(reader->arena, aside.error.message));
}

void hpa_only_known(struct reader *reader, struct hpa *hpa, const cJSON *object, const char *const *known)
{
    struct reader aside = {.arena = reader->arena, .root = reader->root};

    if (hpa->slips.count >= MAX_SLIPS)
        return;
    read_only_known(hpa->kind == KIND_POD_AUTOSCALER ? reader : &aside, object, known);
    if (aside.failed)
        vec_add(reader->arena, &hpa->slips, arena_strdup(reader->arena, aside.error.message));
}

static bool is_segment(const char *text)
{
    return !text_is_any(text, ".", "..") && !strpbrk(text, "/%");
}

const char *hpa_read_segment(struct reader *reader, const cJSON *object, const char *path)
{
    const char *name = read_required_name(reader, object, path);

    if (!is_segment(name))
        reader_fail(reader, object, path, "may not be \".\" or \"..\", or hold \"/\" or \"%%\"");
    return name;
}

struct reference hpa_read_reference(struct reader *reader, struct hpa *hpa, const cJSON *object, const char *path)
{
    const cJSON *source = read_object(reader, object, path);
    struct reference reference = {.api_version = read_name(reader, source, "apiVersion", ""), .group = ""};
    const char *slash = strchr(reference.api_version, '/');

    if (!source)
        reader_fail(reader, object, path, "is required");
    hpa_expect_keys(reader, hpa, source, "apiVersion", "kind", "name");
    reference.kind = hpa_read_segment(reader, source, "kind");
    reference.name = hpa_read_segment(reader, source, "name");
    if (slash)
        reference.group = arena_strndup(reader->arena, reference.api_version, (size_t)(slash - reference.api_version));
    if (!is_segment(reference.group))
        reader_fail(reader, source, "apiVersion", "is not GROUP/VERSION");
    if (!*reference.api_version && text_is_any(reference.kind, "Deployment", "StatefulSet", "ReplicaSet")) {
        hpa_slip(reader, hpa, source, "apiVersion", "is missing, and should be apps/v1");
        reference.group = "apps";
    }
    return reference;
}
