#include "core/sim/swaps.h"

#include "core/sim/cloud.h"

/* New machines share their manifest with their group, so the machine gets a copy. */
static void write_mark(struct world *world, struct machine *machine, const char *mark)
{
    cJSON *manifest = json_copy(&world->arena, machine->manifest);
    cJSON *annotations = json_ensure_object(&world->arena, manifest, "metadata.annotations");

    json_detach(annotations, json_member(annotations, ANNOTATION_REPLACEMENT));
    json_set(&world->arena, annotations, ANNOTATION_REPLACEMENT, json_from_text(&world->arena, mark));
    machine->manifest = manifest;
    machine_publish(world, machine);
}

void apply_swaps(struct player *player, const struct plan *plan)
{
    const char *told = "";

    vec_each (mark, &plan->savings.marks) {
        write_mark(player->world, map_get(&player->world->machine_by_name, mark->node), mark->after);
        if (mark->kind == MARK_UNDO)
            player_say(player, TOPIC_REPLACE, mark->why, "%s is not replaced after all", mark->node);
        else if (mark->kind == MARK_BEGIN && strcmp(told, mark->why) != 0)
            player_say(player, TOPIC_REPLACE, NULL, "replacing %s", told = mark->why);
    }
}
