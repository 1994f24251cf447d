#include "core/daemon/set_inputs.h"

#include "core/base/log.h"
#include "core/daemon/job.h"
#include "core/kube/input_fetcher.h"
#include "core/policy/inputs.h"
#include "core/source/single_decision.h"

static const double RETRY_SECONDS = 5;

struct set_inputs {
    struct connection *connection;
    const struct policy_set *set;
    struct job load;
    struct timer start;
    struct input_subscription *subscription;
    bool is_ready;
    void (*ready)(void *context);
    void *context;
};

static void on_fetched(void *context)
{
    struct set_inputs *inputs = context;

    inputs->is_ready = true;
    inputs->ready(inputs->context);
}

static void on_loaded(void *context, const struct plan *plan, const struct error *err)
{
    struct set_inputs *inputs = context;

    if (plan) {
        inputs->subscription = inputs_subscribe(inputs->connection->inputs, &plan->policies.inputs, on_fetched, inputs);
    } else {
        log_warning("cannot find out the policies' inputs, and will try again: %s", err->message);
        timer_start(&inputs->start, RETRY_SECONDS);
    }
    job_free(&inputs->load);
}

static void start_loading(void *context)
{
    struct set_inputs *inputs = context;
    struct decision_input input = decision_that_only_loads(inputs->set, &inputs->connection->options->settings);

    job_start(&inputs->load, inputs->connection->loop, &input, on_loaded, inputs);
}

struct set_inputs *set_inputs_open(struct connection *connection, const struct policy_set *set,
                                   void (*ready)(void *context), void *context)
{
    if (!set || !inputs_are_mentioned(set))
        return NULL;
    struct set_inputs *inputs = mem_zeroed(sizeof *inputs);

    *inputs = (struct set_inputs){.connection = connection, .set = set, .ready = ready, .context = context};
    if (!connection->inputs)
        connection->inputs = input_fetcher_open(connection->kube, connection->cluster, &connection->options->settings,
                                                connection->changed, connection->context);
    timer_prepare(&inputs->start, connection->loop, start_loading, inputs);
    timer_start(&inputs->start, 0);
    return inputs;
}

bool set_inputs_ready(const struct set_inputs *inputs)
{
    return !inputs || inputs->is_ready;
}

void set_inputs_close(struct set_inputs *inputs)
{
    if (!inputs)
        return;
    timer_stop(&inputs->start);
    job_free(&inputs->load);
    inputs_unsubscribe(inputs->subscription);
    free(inputs);
}
