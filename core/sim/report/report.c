#include "core/sim/report/report.h"

#include <math.h>

#include "core/base/text.h"
#include "core/sim/report/chart.h"
#include "core/sim/report/comparison.h"

enum { PAGE_WIDTH = 1160, MOST_WORKLOADS = 8, OPEN_JOURNAL_ENTRIES = 200 };

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<style>\n"
    "body{font:14px/1.4 system-ui,sans-serif;color:#1c2430;background:#fff;max-width:1160px;margin:20px auto;"
    "padding:0 20px;overflow-wrap:anywhere}\n"
    "h1{font-size:20px;margin:0 0 10px}h2{font-size:15px;margin:16px 0 2px}h3{font-size:13px;margin:0 0 0 46px}\n"
    "table{border-collapse:collapse;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:2px 28px 2px 0;text-align:left;vertical-align:top;border-bottom:1px solid #e6e9ee}\n"
    "tbody th{font-weight:400;color:#566173;white-space:nowrap}.unmet{color:#b3261e;margin:6px 0 0}\n"
    ".figures{display:flex;flex-wrap:wrap;gap:12px 80px;align-items:start}\n"
    ".runs{display:grid;grid-auto-flow:column;grid-auto-columns:minmax(0,1fr)}\n"
    ".key{font-size:12px;font-weight:400;margin-left:14px;display:inline-block}\n"
    ".key i{display:inline-block;width:10px;height:10px;margin-right:5px;border-radius:2px;background:currentColor}\n"
    "svg{display:block;width:100%}text{font-size:11px;fill:#566173}.grid{stroke:#e6e9ee}\n"
    ".line{fill:none;stroke:currentColor;stroke-width:1.6;stroke-linejoin:round}.area{fill:currentColor}\n"
    ".base{color:#8a94a3;stroke-dasharray:4 3}summary{cursor:pointer;margin:6px 0}details th{padding-right:14px}\n"
    "small,.note{color:#566173}small{display:block}\n"
    ".c0{color:#3b7dd8}.c1{color:#f2a33a}.c2{color:#3aa675}.c3{color:#d95a5a}.c4{color:#8f6bc9}"
    ".c5{color:#45b8c9}.c6{color:#a5785a}.c7{color:#e083b8}.c8{color:#a3ad3c}.c9{color:#7f8a99}\n</style>\n";

struct page {
    struct buffer *out;
    struct arena arena;
    const struct scenario *scenario;
    const struct sim_run *runs;
    int count;
};

/* `open` and `close` are written as markup, and `text` is escaped. */
static void add(struct page *page, const char *open, const char *text, const char *close)
{
    buffer_add_text(page->out, open);
    markup_add_text(page->out, text);
    buffer_add_text(page->out, close);
}

static void add_table(struct page *page, const string_list *titles, const string_list *rows, int count)
{
    buffer_add_text(page->out, "<table><thead><tr>");
    vec_each (title, titles)
        add(page, "<th>", *title, "</th>");
    buffer_add_text(page->out, "</tr></thead><tbody>\n");
    for (const string_list *row = rows; row < rows + count; row++) {
        add(page, "<tr><th>", row->items[0], "</th>");
        for (int i = 1; i < row->count; i++)
            add(page, "<td>", row->items[i], "</td>");
        buffer_add_text(page->out, "</tr>\n");
    }
    buffer_add_text(page->out, "</tbody></table>\n");
}

static void add_figures(struct page *page)
{
    text_rows rows = compare_runs(&page->arena, page->runs, page->count);
    const char *recorded = describe_recorded(&page->arena, page->scenario, page->runs->outcome);

    buffer_add_text(page->out, "<div class=\"figures\">");
    add_table(page, rows.items, rows.items + 1, FIGURES_OF_NODES);
    add_table(page, rows.items, rows.items + 1 + FIGURES_OF_NODES, rows.count - 1 - FIGURES_OF_NODES);
    buffer_add_text(page->out, "</div>\n");
    if (recorded)
        add(page, "<p class=\"note\">", recorded, "</p>\n");
    for (const struct sim_run *run = page->runs; run < page->runs + page->count; run++) {
        string_list faults = find_unmet(&page->arena, page->scenario, run->outcome);

        vec_each (error, &run->outcome->policy_errors)
            vec_add(&page->arena, &faults, error->message);
        vec_each (fault, &faults)
            add(page, "<p class=\"unmet\">", arena_printf(&page->arena, "With %s: %s", run->title, *fault), "</p>\n");
    }
}

static void add_line(struct page *page, struct chart *chart, struct series series, int colour)
{
    vec_add(&page->arena, &chart->lines, (struct chart_line){series, colour});
}

typedef void chart_maker(struct page *page, const struct outcome *outcome, struct chart *chart);

static bool group_is_used(const struct page *page, int group)
{
    for (int i = 0; i < page->count; i++)
        if (page->runs[i].outcome->groups.items[group].peak_nodes)
            return true;
    return false;
}

/* When the colours run out, the remaining groups are added up as "other groups". */
static void chart_nodes(struct page *page, const struct outcome *outcome, struct chart *chart)
{
    struct series others = {"other groups", arena_array(&page->arena, double, outcome->intervals)};
    int used = 0;

    chart->stacked = true;
    for (int i = 0; i < outcome->groups.count; i++) {
        struct series nodes = outcome->groups.items[i].nodes;

        if (!group_is_used(page, i))
            continue;
        if (!nodes.values)
            nodes.values = arena_array(&page->arena, double, outcome->intervals);
        if (used < CHART_COLOURS)
            add_line(page, chart, used < CHART_COLOURS - 1 ? nodes : others, used);
        for (int interval = 0; used >= CHART_COLOURS - 1 && interval < outcome->intervals; interval++)
            others.values[interval] += nodes.values[interval];
        used++;
    }
}

static void chart_cost(struct page *page, const struct outcome *outcome, struct chart *chart)
{
    const struct sim_run *first = page->runs;

    if (isnan(outcome->cost))
        return;
    add_line(page, chart, outcome->cost_so_far, 0);
    if (outcome != first->outcome && !isnan(first->outcome->cost))
        add_line(page, chart, (struct series){first->title, first->outcome->cost_so_far.values}, -1);
}

static void chart_pending(struct page *page, const struct outcome *outcome, struct chart *chart)
{
    add_line(page, chart, outcome->most_pending, 3);
}

static void chart_utilization(struct page *page, const struct outcome *outcome, struct chart *chart)
{
    chart->shares = true;
    add_line(page, chart, outcome->cpu_requested, 0);
    add_line(page, chart, outcome->memory_requested, 1);
}

static void chart_drift(struct page *page, const struct outcome *outcome, struct chart *chart)
{
    add_line(page, chart, outcome->drifted, 1);
    add_line(page, chart, outcome->broken, 3);
}

static bool has_drift(const struct page *page)
{
    for (const struct sim_run *run = page->runs; run < page->runs + page->count; run++)
        for (int interval = 0; interval < run->outcome->intervals; interval++)
            if (run->outcome->drifted.values[interval] + run->outcome->broken.values[interval] > 0)
                return true;
    return false;
}

struct workload_peak {
    const char *name;
    double peak;
};

static int compare_peaks(const void *left, const void *right)
{
    int order = COMPARE(((const struct workload_peak *)right)->peak, ((const struct workload_peak *)left)->peak);
    return order ? order : compare_leading_strings(left, right);
}

/* The workloads whose replicas changed, ordered by their highest count in any run, up to MOST_WORKLOADS. */
static string_list choose_workloads(struct page *page)
{
    VEC(struct workload_peak) all = {0};
    string_list names = {0};

    for (const struct sim_run *run = page->runs; run < page->runs + page->count; run++)
        vec_each (series, &run->outcome->replicas) {
            struct workload_peak workload = {series->name, 0};
            for (int interval = 0; interval < run->outcome->intervals; interval++)
                workload.peak = fmax(workload.peak, series->values[interval]);
            vec_add(&page->arena, &all, workload);
        }
    vec_sort(&all, compare_peaks);
    vec_each (workload, &all)
        if (names.count < MOST_WORKLOADS)
            string_list_add_once(&page->arena, &names, workload->name);
    return names;
}

static void chart_replicas(struct page *page, const struct outcome *outcome, struct chart *chart)
{
    string_list names = choose_workloads(page);

    for (int i = 0; i < names.count; i++)
        vec_each (series, &outcome->replicas)
            if (text_equal(series->name, names.items[i]))
                add_line(page, chart, *series, i);
}

static void add_legend(struct page *page, const struct chart *charts)
{
    string_list named = {0};

    for (const struct chart *chart = charts; chart < charts + page->count; chart++)
        vec_each (line, &chart->lines) {
            if (!string_list_add_once(&page->arena, &named, line->series.name))
                continue;
            add(page,
                line->colour < 0
                    ? "<span class=\"key\"><i class=\"base\"></i>"
                    : arena_printf(&page->arena, "<span class=\"key\"><i class=\"c%d\"></i>", line->colour),
                line->series.name, "</span>");
        }
}

/* Adds one chart for each run, all to the same scale. `absence` is shown in place of an empty chart. */
static void add_charts(struct page *page, const char *title, chart_maker *make, const char *absence)
{
    struct chart *charts = arena_array(&page->arena, struct chart, page->count);
    double highest = 0;

    for (int i = 0; i < page->count; i++) {
        charts[i] = (struct chart){.label = arena_printf(&page->arena, "%s, with %s", title, page->runs[i].title),
                                   .intervals = page->runs[i].outcome->intervals,
                                   .duration = page->scenario->duration};
        make(page, page->runs[i].outcome, &charts[i]);
        highest = fmax(highest, chart_highest(&charts[i]));
    }
    add(page, "<h2>", title, "");
    add_legend(page, charts);
    buffer_add_text(page->out, "</h2>\n<div class=\"runs\">");
    for (int i = 0; i < page->count; i++) {
        buffer_add_text(page->out, "<div>");
        if (page->count > 1)
            add(page, "<h3>", page->runs[i].title, "</h3>");
        if (charts[i].lines.count)
            chart_draw(page->out, &charts[i], PAGE_WIDTH / page->count, highest);
        else
            add(page, "<p class=\"note\">", absence, "</p>");
        buffer_add_text(page->out, "</div>");
    }
    buffer_add_text(page->out, "</div>\n");
}

static void add_journal(struct page *page, const struct sim_run *run)
{
    const struct outcome *outcome = run->outcome;

    add(page, outcome->journal.count <= OPEN_JOURNAL_ENTRIES ? "<details open><summary>" : "<details><summary>",
        arena_printf(&page->arena, "With %s: %d", run->title, outcome->journal.count), "</summary><table><tbody>\n");
    vec_each (entry, &outcome->journal) {
        add(page, "<tr><th>", format_elapsed(&page->arena, entry->at), "</th>");
        add(page, "<th>", topic_names[entry->topic], "</th>");
        add(page, "<td>", entry->text, "");
        if (entry->reason)
            add(page, "<small>", entry->reason, "</small>");
        buffer_add_text(page->out, "</td></tr>\n");
    }
    buffer_add_text(page->out, "</tbody></table>");
    if (journal_omitted(outcome))
        buffer_printf(page->out,
                      "<p class=\"note\">And %d more: only the earliest decisions of each topic are kept.</p>",
                      journal_omitted(outcome));
    buffer_add_text(page->out, "</details>\n");
}

void report_render(struct buffer *out, const struct scenario *scenario, const struct sim_run *runs, int count)
{
    struct page page = {.out = out, .scenario = scenario, .runs = runs, .count = count};

    buffer_add_text(out, head);
    add(&page, "<title>", scenario->name, "</title></head><body>\n");
    add(&page, "<h1>", describe_scenario(&page.arena, scenario), "</h1>\n");
    add_figures(&page);
    add_charts(&page, "Nodes by group", chart_nodes, "No group had a node.");
    if (has_drift(&page))
        add_charts(&page, "Nodes to replace", chart_drift, "");
    add_charts(&page, "Cost so far", chart_cost, "Unknown: a group that had nodes has no price.");
    add_charts(&page, "Pending pods", chart_pending, "");
    add_charts(&page, "Requested of allocatable", chart_utilization, "");
    add_charts(&page, "Replicas of the largest workloads", chart_replicas, "No workload changed its size.");
    buffer_add_text(out, "<h2>Decisions</h2>\n");
    for (int i = 0; i < count; i++)
        add_journal(&page, &runs[i]);
    buffer_add_text(out, "</body></html>\n");
    arena_free(&page.arena);
}
