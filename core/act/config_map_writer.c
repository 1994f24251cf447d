#include "core/act/config_map_writer.h"

#include "core/base/log.h"
#include "core/cluster/names.h"
#include "core/kube/forbidden.h"
#include "core/kube/informer.h"

/* The pause between writes keeps a short --scan-interval from spending the whole rate limit on the status. */
static const double PAUSE_SECONDS = 1, FORBIDDEN_PAUSE_SECONDS = 60;

struct kube_call *config_map_fetch(struct kube *kube, const char *namespace, const char *name, kube_done *done,
                                   void *context)
{
    SCOPED(arena) scratch = {0};
    const char *path = informer_path(&scratch, KIND_CONFIG_MAP, namespace, name);
    return kube_send(kube, &(struct kube_request){.path = path, .lane = KUBE_LANE_URGENT}, done, context);
}

static bool put_text(void *context, struct arena *arena, cJSON *object)
{
    struct config_map_writer *writer = context;

    writer->behind = false;
    json_put_text(arena, object, "metadata.name", writer->name);
    json_put_entry(arena, object, "data", writer->key, writer->text);
    if (writer->stamp)
        json_put_entry(arena, object, "metadata.annotations", UPSTREAM_DOMAIN "last-updated", writer->stamp);
    return true;
}

static void on_written(void *context, const struct kube_reply *reply)
{
    struct config_map_writer *writer = context;

    writer->update = NULL;
    writer->paused = true;
    timer_start(&writer->pause, reply->status == 403 ? FORBIDDEN_PAUSE_SECONDS : PAUSE_SECONDS);
    if (reply->status == 403)
        warn_config_maps_forbidden(writer->namespace, writer->name);
    else if (!reply->ok && !writer->failing)
        log_warning("cannot write ConfigMap %s/%s: %s", writer->namespace, writer->name, reply->message);
    writer->failing = !reply->ok;
    writer->behind |= !reply->ok;
    if (reply->ok && writer->written)
        writer->written(reply->body);
}

static void catch_up(struct config_map_writer *writer)
{
    SCOPED(arena) scratch = {0};

    if (!writer->behind || writer->update || writer->paused)
        return;
    struct update_request request = {informer_path(&scratch, KIND_CONFIG_MAP, writer->namespace, writer->name),
                                     informer_path(&scratch, KIND_CONFIG_MAP, writer->namespace, NULL),
                                     KUBE_LANE_BACKGROUND,
                                     put_text,
                                     on_written,
                                     writer};
    writer->update = update_start(writer->kube, &request);
}

static void on_pause_over(void *context)
{
    struct config_map_writer *writer = context;

    writer->paused = false;
    catch_up(writer);
}

void config_map_write(struct config_map_writer *writer, const char *text, const char *stamp)
{
    if (!writer->text)
        timer_prepare(&writer->pause, kube_loop(writer->kube), on_pause_over, writer);
    mem_replace_text(&writer->text, text);
    mem_replace_text(&writer->stamp, stamp);
    writer->behind = true;
    catch_up(writer);
}

bool config_map_writer_idle(const struct config_map_writer *writer)
{
    return !writer->update && (!writer->behind || writer->failing);
}

void config_map_writer_close(struct config_map_writer *writer)
{
    if (writer->text)
        timer_stop(&writer->pause);
    update_cancel(writer->update);
    free(writer->text);
    free(writer->stamp);
    *writer = (struct config_map_writer){0};
}
