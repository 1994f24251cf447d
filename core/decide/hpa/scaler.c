#include "core/decide/hpa/scaler.h"

void scaler_set_condition(struct decision_env *env, const struct scaler *scaler, enum condition_type type, bool holds,
                          const char *reason, const char *format, ...)
{
    scaler->plan_workload->conditions[type] =
        (struct condition){.reason = reason, .message = ARENA_FORMAT_ARGUMENTS(env->out, format), .holds = holds};
}

void scaler_note_step(struct decision_env *env, const struct scaler *scaler, const char *format, ...)
{
    if (scaler->input->history && !scaler->input->wants_steps)
        return;
    const char *step = ARENA_FORMAT_ARGUMENTS(env->out, format);
    vec_add(env->out, &scaler->plan_workload->steps, step);
}
