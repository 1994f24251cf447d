#include "core/cluster/config_map.h"

void config_map_decode(struct reader *reader, const cJSON *json, void *into)
{
    ((struct config_map *)into)->data = labels_read_held(reader, json, "data");
}

void namespace_decode(struct reader *reader, const cJSON *json, void *into)
{
    struct namespace *namespace = into;

    namespace->labels = labels_with(reader->arena, labels_read_held(reader, json, "metadata.labels"),
                                    "kubernetes.io/metadata.name", namespace->object.name);
}
