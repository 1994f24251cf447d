/* What sizing 10,000 workloads adds to the resident memory, and what a round costs in CPU time. Takes the daemon's
 * flags. Fails if the histories and their checkpoints take 50 MiB, or if a hook runs out of time. */
#include <malloc.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/cli/commands.h"
#include "core/plan/usage_history.h"
#include "core/source/single_decision.h"

enum { WORKLOADS = 10000, NAMESPACES = 200, PODS_EACH = 3, READINGS = 30, ALLOWED_MIB = 50 };
/* The spans of a history from 50m to 10 cores, and from 200Mi to 1.5Gi. */
enum { CPU_FIRST = 4, CPU_BUCKETS = 77, MEMORY_FIRST = 14, MEMORY_BUCKETS = 31 };
static const char *const CONTAINERS[] = {"app", "proxy"};
#define THEN "2026-03-02T12:00:00Z"
static const double THEN_SECONDS = 1772452800;

static struct arena scratch;

/* Single quotes stand for double ones. */
PRINTF_LIKE(1) static cJSON *parse(const char *format, ...)
{
    va_list arguments;
    struct error err;

    va_start(arguments, format);
    char *text = arena_vprintf(&scratch, format, arguments);
    va_end(arguments);
    for (char *quote = strchr(text, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    cJSON *json = json_parse(&scratch, text, strlen(text), &err);
    if (!json)
        exit(fail_with(EXIT_FAILED, &err));
    return json;
}

static void put(struct cluster *cluster, enum kind kind, int workload, const char *suffix, cJSON *json)
{
    struct reader fault;

    json_put_text(&scratch, json, "metadata.name", arena_printf(&scratch, "service-%d%s", workload, suffix));
    json_put_text(&scratch, json, "metadata.namespace", arena_printf(&scratch, "team-%d", workload % NAMESPACES));
    json_put_text(&scratch, json, "metadata.uid", "6f1c2a9e-8d3b-4c57-9a10-5e7b3d2f4c68");
    json_put_text(&scratch, json, "metadata.resourceVersion", "1234567890");
    json_put_text(&scratch, json, "metadata.creationTimestamp", THEN);
    cluster_put(cluster, kind, json, &fault);
    if (fault.failed)
        exit(fail_with(EXIT_FAILED, &fault.error));
    arena_reset(&scratch);
}

static void add_pods(struct cluster *cluster, int workload)
{
    for (int pod = 0; pod < PODS_EACH; pod++)
        put(cluster, KIND_POD, workload, arena_printf(&scratch, "-%d", pod),
            parse("{'metadata':{'ownerReferences':[{'kind':'StatefulSet','name':'service-%d','controller':true}]},"
                  "'spec':{'nodeName':'a','containers':[{'name':'app','resources':{'requests':{'cpu':'100m'}}},"
                  "{'name':'proxy'}]},'status':{'phase':'Running'}}",
                  workload));
}

static void add_autoscaler(struct cluster *cluster, int workload)
{
    cJSON *json = parse("{'spec':{'targetRef':{'kind':'StatefulSet','name':'service-%d'},'recommenders':[{'name':"
                        "'autoscaler.lua'}]},'status':{'conditions':[{'type':'RecommendationProvided','status':'True',"
                        "'reason':'Recommended','lastTransitionTime':'" THEN "'}]}}",
                        workload);

    for (size_t i = 0; i < COUNT_OF(CONTAINERS); i++)
        json_append(json_ensure_array(&scratch, json, "status.recommendation.containerRecommendations"),
                    parse("{'containerName':'%s','target':{'cpu':'1','memory':'1Gi'}}", CONTAINERS[i]));
    put(cluster, KIND_VPA, workload, "", json);
}

static cJSON *make_histogram(int first, int count)
{
    cJSON *json = parse("{'referenceTimestamp':'" THEN "','totalWeight':500,'bucketWeights':{}}");

    for (int bucket = first; bucket < first + count; bucket++)
        json_put_number(&scratch, json_member(json, "bucketWeights"), arena_printf(&scratch, "%d", bucket),
                        1 + bucket * 7919 % 10000);
    return json;
}

static void add_checkpoints(struct cluster *cluster, int workload)
{
    for (size_t i = 0; i < COUNT_OF(CONTAINERS); i++) {
        cJSON *json = parse("{'spec':{'vpaObjectName':'service-%d','containerName':'%s'},'status':{'version':'v3',"
                            "'firstSampleStart':'2026-02-22T12:00:00Z','lastSampleStart':'" THEN "','lastUpdateTime':"
                            "'" THEN "','totalSamplesCount':34560}}",
                            workload, CONTAINERS[i]);

        json_put(&scratch, json, "status.cpuHistogram", make_histogram(CPU_FIRST, CPU_BUCKETS));
        json_put(&scratch, json, "status.memoryHistogram", make_histogram(MEMORY_FIRST, MEMORY_BUCKETS));
        put(cluster, KIND_CHECKPOINT, workload, arena_printf(&scratch, "-%s", CONTAINERS[i]), json);
    }
}

static struct readings *make_readings(const struct cluster *cluster, int minute)
{
    struct readings *readings = readings_new();
    int serial = minute;

    map_each (entry, &cluster->objects[KIND_POD]) {
        const struct object *pod = entry->value;
        const char *usage =
            arena_printf(&scratch, "{'cpu':'%dm','memory':'%dMi'}", 50 + serial % 9000, 200 + serial % 1300);

        readings_add(readings, "PodMetrics",
                     parse("{'metadata':{'name':'%s','namespace':'%s'},'timestamp':'2026-03-02T12:%02d:00Z',"
                           "'containers':[{'name':'app','usage':%s},{'name':'proxy','usage':%s}]}",
                           pod->name, pod->namespace, minute, usage, usage));
        serial += 7919;
        arena_reset(&scratch);
    }
    return readings;
}

/* As the daemon does after each reading, it first gives back what is free. */
static double resident_mib(void)
{
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "re");

    malloc_trim(0);
    if (!file || !fgets(line, sizeof line, file))
        exit(EXIT_FAILED);
    fclose(file);
    return strtod(strchr(line, ' '), NULL) * (double)sysconf(_SC_PAGESIZE) / (1 << 20);
}

static double cpu_seconds(int who)
{
    struct rusage usage;

    getrusage(who, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

/* Returns the CPU time of the last reading. */
static double take_readings(struct usage_history *history, const struct cluster *cluster,
                            const struct settings *settings)
{
    double seconds = 0;

    for (int minute = 1; minute <= READINGS; minute++) {
        struct readings *readings = make_readings(cluster, minute);
        double started = cpu_seconds(RUSAGE_SELF);

        usage_history_observe(history, cluster, readings, settings, false, THEN_SECONDS + 60 * minute);
        seconds = cpu_seconds(RUSAGE_SELF) - started;
        readings_release(readings);
    }
    return seconds;
}

static bool time_decision(const struct cluster *cluster, const struct settings *settings,
                          const struct usage_history *usage)
{
    static struct history history;
    struct policy_set *set;
    struct decider decider = {0};
    struct error err;
    int recommended = 0;
    double in_hooks = 0;

    if (gather_policies(cluster, settings, settings->policies, &set, &(struct error){0}) != EXIT_DONE)
        return false;
    struct decision_input input = {.cluster = cluster,
                                   .settings = settings,
                                   .nodes.history = &history,
                                   .policies = {.set = set},
                                   .now = THEN_SECONDS + 60 * READINGS,
                                   .kind = DECIDE_SIZES,
                                   .sizes.history = usage};
    const struct plan *plan = decider_run(&decider, &input, &err);
    if (!plan)
        exit(fail_with(EXIT_FAILED, &err));
    vec_each (sizing, &plan->sizings)
        recommended += sizing->containers.count;
    vec_each (policy, &plan->policies.policies)
        in_hooks += policy->cpu_seconds;
    vec_each (error, &plan->policies.errors)
        printf("  %s\n", error->message);
    printf("  a decision for %d containers: %.0f ms of CPU, %.0f of them in policies\n", recommended,
           1000 * cpu_seconds(RUSAGE_CHILDREN), 1000 * in_hooks);
    bool ok = !plan->policies.errors.count && recommended == WORKLOADS * (int)COUNT_OF(CONTAINERS);
    decider_free(&decider);
    policy_set_free(set);
    return ok;
}

int main(int argc, char **argv)
{
    static struct options options;
    static struct cluster cluster;
    static struct usage_history history;
    struct error err;

    if (!options_parse(&options, argc - 1, argv + 1, &err))
        return fail_with(EXIT_USAGE, &err);
    for (int workload = 0; workload < WORKLOADS; workload++)
        add_pods(&cluster, workload);
    double with_pods = resident_mib();
    for (int workload = 0; workload < WORKLOADS; workload++)
        add_autoscaler(&cluster, workload);
    double with_autoscalers = resident_mib();
    for (int workload = 0; workload < WORKLOADS; workload++)
        add_checkpoints(&cluster, workload);
    double with_checkpoints = resident_mib();
    double reading_seconds = take_readings(&history, &cluster, &options.settings);
    double with_history = resident_mib(), added = with_history - with_autoscalers;

    printf("history for %d workloads of %d pods with %zu containers: %.1f MiB more (allowed: %d)%s\n", WORKLOADS,
           PODS_EACH, COUNT_OF(CONTAINERS), added, ALLOWED_MIB, added < ALLOWED_MIB ? "" : "  TOO LARGE");
    printf("  checkpoints %.1f, histograms %.1f; the autoscalers themselves take another %.1f\n",
           with_checkpoints - with_autoscalers, with_history - with_checkpoints, with_autoscalers - with_pods);
    printf("  taking in a reading: %.0f ms of CPU\n", 1000 * reading_seconds);
    return time_decision(&cluster, &options.settings, &history) && added < ALLOWED_MIB ? EXIT_DONE : EXIT_FAILED;
}
