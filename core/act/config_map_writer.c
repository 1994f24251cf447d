#include "core/act/config_map_writer.h"

#include "core/base/log.h"
#include "core/base/times.h"
#include "core/cluster/names.h"
#include "core/kube/forbidden.h"
#include "core/kube/mirror.h"

static const double FORBIDDEN_PAUSE_SECONDS = 60;

static bool put_text(void *context, struct arena *arena, cJSON *object)
{
    struct config_map_writer *writer = context;

    writer->behind = false;
    json_put_text(arena, object, "metadata.name", writer->name);
    json_set(arena, json_ensure_object(arena, object, "data"), writer->key, json_from_text(arena, writer->text));
    if (writer->stamp)
        json_set(arena, json_ensure_object(arena, object, "metadata.annotations"), UPSTREAM_DOMAIN "last-updated",
                 json_from_text(arena, writer->stamp));
    return true;
}

static void on_written(void *context, const struct kube_reply *reply)
{
    struct config_map_writer *writer = context;

    writer->update = NULL;
    if (reply->status == 403) {
        warn_config_maps_forbidden(writer->namespace, writer->name);
        writer->paused_until = clock_steady() + FORBIDDEN_PAUSE_SECONDS;
    } else if (!reply->ok && !writer->failing) {
        log_warning("cannot write ConfigMap %s/%s: %s", writer->namespace, writer->name, reply->message);
    }
    writer->failing = !reply->ok;
    writer->behind |= !reply->ok;
    if (reply->ok && writer->written)
        writer->written(reply->body);
    if (reply->ok)
        config_map_catch_up(writer);
}

void config_map_catch_up(struct config_map_writer *writer)
{
    struct arena scratch = {0};

    if (!writer->behind || writer->update || clock_steady() < writer->paused_until)
        return;
    struct update_request request = {mirror_path(&scratch, KIND_CONFIG_MAP, writer->namespace, writer->name),
                                     mirror_path(&scratch, KIND_CONFIG_MAP, writer->namespace, NULL),
                                     KUBE_LANE_NORMAL,
                                     put_text,
                                     on_written,
                                     writer};
    writer->update = update_start(writer->kube, &request);
    arena_free(&scratch);
}

void config_map_write(struct config_map_writer *writer, const char *text, const char *stamp)
{
    free(writer->text);
    free(writer->stamp);
    writer->text = mem_strdup(text);
    writer->stamp = mem_strdup(stamp);
    writer->behind = true;
    config_map_catch_up(writer);
}

void config_map_writer_close(struct config_map_writer *writer)
{
    update_cancel(writer->update);
    free(writer->text);
    free(writer->stamp);
    *writer = (struct config_map_writer){0};
}
