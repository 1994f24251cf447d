#include "core/cluster/config_map.h"

#include "core/base/base64.h"
#include "core/base/input.h"

/* Data that is not text counts as empty, so a policy or a price table made of it is refused. */
static const char *text_of_binary(struct arena *arena, const char *encoded)
{
    struct error ignored;
    size_t length;
    const char *bytes = encoded ? base64_decode(arena, encoded, &length) : NULL;
    const char *text = bytes ? input_decode_text(arena, bytes, length, &ignored) : NULL;

    return text ? text : "";
}

/* kubectl files whatever is not UTF-8 under binaryData, such as a policy that PowerShell saved. */
void config_map_decode(struct reader *reader, const cJSON *json, void *into)
{
    struct config_map *config_map = into;
    const cJSON *binary = read_object(reader, json, "binaryData");
    SCOPED(arena) scratch = {0};

    config_map->data = labels_read_held(reader, json, "data");
    if (!json_first(binary))
        return;
    cJSON *all = labels_to_json(&scratch, config_map->data);
    json_each (member, binary) {
        const char *text = text_of_binary(&scratch, read_borrowed(reader, member, ""));
        json_append(all, json_from_text(&scratch, text))->string = member->string;
    }
    config_map->data = labels_read_held(reader, all, "");
}
