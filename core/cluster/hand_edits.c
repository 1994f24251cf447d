#include "core/cluster/hand_edits.h"

#include "core/base/intern.h"
#include "core/base/outline.h"
#include "core/base/text.h"
#include "core/cluster/names.h"

#define OWNED_LABELS "fieldsV1.f:metadata.f:labels"
#define OWNED_TAINTS "fieldsV1.f:spec.f:taints"

static const double EARLY_SECONDS = 5 * 60;

/* Whether the entry's manager is a command with which people edit single objects. `apply` and `replace` may also have
 * written the whole Node, and then own its hostname. */
static bool is_by_person(const cJSON *entry)
{
    const char *manager = json_text(entry, "manager");

    return manager && (text_is_any(manager, "kubectl-label", "kubectl-taint", "kubectl-edit", "kubectl-patch") ||
                       (text_is_any(manager, "kubectl", "kubectl-client-side-apply", "kubectl-replace") &&
                        !json_member(json_at(entry, OWNED_LABELS), "f:" LABEL_HOSTNAME)));
}

struct hand_edits hand_edits_read(struct reader *reader, const cJSON *node, double created)
{
    struct hand_edits edits = {0};

    json_each (entry, read_objects(reader, node, "metadata.managedFields")) {
        bool by_person = is_by_person(entry), owns_taints = json_at(entry, OWNED_TAINTS) != NULL;

        edits.recorded = true;
        if (!by_person && !owns_taints)
            continue;
        double edited = read_timestamp(reader, entry, "time");
        bool early = edited != 0 && edited < created + EARLY_SECONDS;

        if (owns_taints && by_person)
            edits.taints = early ? TAINTS_BY_HAND_EARLY : TAINTS_BY_HAND;
        else if (owns_taints && early && edits.taints == TAINTS_OF_UNKNOWN_ORIGIN)
            edits.taints = TAINTS_FROM_START;
        json_each (label, by_person ? read_object(reader, entry, OWNED_LABELS) : NULL)
            if (text_starts_with(label->string, "f:"))
                vec_add(reader->arena, early ? &edits.early_labels : &edits.labels,
                        intern_in(reader->arena, label->string + 2));
    }
    return edits;
}

void hand_edits_copy(struct arena *arena, cJSON *into, const cJSON *node)
{
    const struct field taints = {"f:spec", FIELDS(WHOLE("f:taints"))};
    const struct field *of_person = FIELDS(WHOLE("manager"), WHOLE("time"),
                                           {"fieldsV1", FIELDS({"f:metadata", FIELDS(WHOLE("f:labels"))}, taints)});
    const struct field *of_program = FIELDS(WHOLE("time"), {"fieldsV1", FIELDS(taints)});

    /* One entry is kept in any case, to show that the Node had them. */
    json_each (entry, json_at(node, "metadata.managedFields"))
        if (is_by_person(entry) || json_at(entry, OWNED_TAINTS) || !json_at(into, "metadata.managedFields"))
            json_append(json_ensure_array(arena, into, "metadata.managedFields"),
                        json_copy(arena, outline(arena, entry, is_by_person(entry) ? of_person : of_program)));
}
