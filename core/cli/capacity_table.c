#include "core/cli/capacity_table.h"

#include "core/base/output.h"

void print_buffers(struct arena *arena, const struct plan_buffer *buffers, int count, const char *title)
{
    struct table table = table_new(arena, "BUFFER", "COPIES", "ASKS", "GETS", "DETAIL");

    for (int i = 0; i < count; i++) {
        const struct plan_buffer *buffer = &buffers[i];
        const struct buffer_source *source = &buffer->source;
        const char *detail = buffer->limited_by ? arena_printf(arena, "limited by %s", buffer->limited_by) : "-";

        table_add(&table, buffer->key,
                  source->name ? arena_printf(arena, "%s %s", kinds[source->kind].name, source->name) : "-",
                  arena_printf(arena, "%d", buffer->asked), arena_printf(arena, "%d", buffer->replicas),
                  buffer->not_ready ? arena_printf(arena, "not ready: %s", buffer->not_ready) : detail);
    }
    table_print_section(&table, title);
}

void print_quotas(struct arena *arena, const struct plan_quota *quotas, int count, const char *title)
{
    struct table table = table_new(arena, "QUOTA", "RESOURCE", "USED", "COMING", "LIMIT");

    for (int i = 0; i < count; i++) {
        const struct plan_quota *quota = &quotas[i];

        if (quota->problem)
            table_add(&table, quota->name, "-", "-", "-", arena_printf(arena, "not valid: %s", quota->problem));
        vec_each (limit, &quota->limits)
            table_add(&table, quota->name, limit->resource, quota_amount_format(arena, limit->resource, limit->used),
                      quota_amount_format(arena, limit->resource, limit->coming),
                      quota_amount_format(arena, limit->resource, limit->limit));
    }
    table_print_section(&table, title);
}
