#include <stdio.h>
#include <string.h>

#include "core/base/colour.h"
#include "core/base/output.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cli/ask.h"
#include "core/cli/commands.h"
#include "core/cli/doctor/examine.h"
#include "core/cli/doctor/raw_objects.h"

static void take_findings(struct doctor *doctor, const cJSON *findings)
{
    json_each (entry, findings) {
        const char *message = json_text(entry, "message");
        enum finding_severity severity = SEVERITY_OK;

        while (severity < SEVERITY_PROBLEM &&
               !text_equal(finding_severity_names[severity], json_text(entry, "severity")))
            severity++;
        doctor->check = json_text(entry, "check");
        if (doctor->check && message)
            doctor_report(doctor, severity, json_text(entry, "remedy"), "%s", message);
    }
}

/* Takes the daemon's own findings, if there is a daemon to ask. */
static void ask_daemon(struct doctor *doctor)
{
    struct daemon_answer answer = daemon_ask_if_wanted(doctor->given, "/api/v1/doctor");

    doctor->check = "daemon";
    doctor->why_local = answer.why;
    if (answer.outcome == DAEMON_FAILED)
        doctor_report(doctor, SEVERITY_PROBLEM,
                      "fix the cause that is named, or pass --daemon=none; the other findings are not the daemon's",
                      "%s", answer.why);
    if (answer.outcome != DAEMON_ANSWERED)
        return;
    doctor->asked = daemon_describe(doctor->arena, answer.daemon);
    if (json_true(answer.daemon, "dryRun"))
        doctor_report(doctor, SEVERITY_WARNING, "drop --dry-run to let it act", "%s answers, and changes nothing",
                      doctor->asked);
    else
        doctor_pass(doctor, "%s answers", doctor->asked);
    take_findings(doctor, json_at(answer.json, "findings"));
}

/* Both the daemon and this process check the settings. Drops what was said twice, and an `ok` beside a fault. */
static void merge_settings(struct doctor *doctor)
{
    string_list said = {0};
    bool faulty =
        vec_any(finding, &doctor->findings, text_equal(finding->check, "settings") && finding->severity != SEVERITY_OK);

    vec_keep(finding, &doctor->findings,
             !text_equal(finding->check, "settings") || (!(faulty && finding->severity == SEVERITY_OK) &&
                                                         string_list_add_once(doctor->arena, &said, finding->message)));
}

static void print_as_text(const struct doctor *doctor)
{
    static const enum colour colours[SEVERITY_COUNT] = {COLOUR_GREEN, COLOUR_FAINT, COLOUR_YELLOW, COLOUR_RED};
    int problems = doctor_count(doctor, SEVERITY_PROBLEM), warnings = doctor_count(doctor, SEVERITY_WARNING);
    int skipped = doctor_count(doctor, SEVERITY_SKIPPED);

    vec_each (finding, &doctor->findings) {
        printf("%s%-7s%s  ", colour_code(stdout, colours[finding->severity]), finding_severity_names[finding->severity],
               colour_code(stdout, COLOUR_PLAIN));
        print_line("%-11s  %s", finding->check, finding->message);
        if (finding->remedy)
            print_line("%22s-> %s", "", finding->remedy);
    }
    printf("\n%d problem%s, %d warning%s", problems, text_plural(problems), warnings, text_plural(warnings));
    if (skipped)
        printf("; %d skipped, so there may be more", skipped);
    puts(".");
}

static enum exit_status report(const struct doctor *doctor)
{
    if (options_want_json(doctor->given))
        print_json(doctor_to_json(doctor));
    else
        print_as_text(doctor);
    if (!doctor->asked)
        say_computed_here(doctor->why_local);
    return doctor_count(doctor, SEVERITY_PROBLEM) ? EXIT_FAILED : EXIT_DONE;
}

enum exit_status command_doctor(struct options *options)
{
    struct doctor doctor = {.arena = &options->arena, .given = options, .daemon = options};
    const char *account = options->service_account, *slash = strchr(account, '/');
    enum exit_status status = check_daemon_flag(options);

    if (status != EXIT_DONE)
        return status;
    if (*account && (!slash || slash == account || !slash[1]))
        return fail_saying(EXIT_USAGE,
                           "--service-account: \"%s\" is not NAMESPACE/NAME, such as kube-system/cluster-autoscaler",
                           account);
    doctor.source = (struct source){
        .now = options_now(options, clock_wall()),
        .cluster = {.on_object = doctor_on_object, .on_object_context = &doctor, .on_object_reads_all = true}};
    ask_daemon(&doctor);
    if (options->files.count && (status = source_open(&doctor.source, options)) == EXIT_DONE)
        doctor_choose_flags(&doctor);
    if (status == EXIT_DONE && (options->files.count || examine_access(&doctor)))
        (doctor.asked ? examine_beside_daemon : examine_cluster)(&doctor);
    merge_settings(&doctor);
    if (status == EXIT_DONE)
        status = report(&doctor);
    single_decision_free(&doctor.decision);
    connection_close(&doctor.connection);
    source_free(&doctor.source);
    return status;
}
