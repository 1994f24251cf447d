/* Device selectors in CEL, one to a line. */
#include <string.h>

#include "core/base/text.h"
#include "core/cel/compile.h"
#include "core/cel/evaluate.h"
#include "spec/fuzz/fuzz.h"
#include "spec/unit/cel_device.h"

enum answer { REFUSED, FAILED, NO, YES };

static enum answer answer_of(const struct cel_device *device, const char *source, struct error *err)
{
    struct arena arena = {0};
    const struct cel_program *program = cel_compile(&arena, source, err);
    enum answer answer = REFUSED;
    bool matches, again;

    if (program) {
        answer = !cel_evaluate(program, device, &matches, err) ? FAILED : matches ? YES : NO;
        PROPERTY(cel_evaluate(program, device, &again, err) == (answer != FAILED) && again == matches);
    }
    PROPERTY(answer > FAILED || strlen(source) > CEL_MAX_LENGTH ||
             (strstr(err->message, "column ") && !strchr(err->message, '\n')));
    arena_free(&arena);
    return answer;
}

static void try_selector(struct arena *arena, const struct cel_device *device, const char *source)
{
    struct error err;
    enum answer answer = answer_of(device, source, &err);

    if (answer == REFUSED)
        return;
    enum answer negated = answer_of(device, arena_printf(arena, "!(%s\n)", source), &err);
    /* The negation alone may pass a limit. */
    if (negated == REFUSED)
        PROPERTY(strstr(err.message, "longer than") || strstr(err.message, "levels deep"));
    else if (negated == FAILED)
        PROPERTY(answer == FAILED || strstr(err.message, "cost limit"));
    else
        PROPERTY(answer == (negated == YES ? NO : YES));
}

void fuzz_selectors(const struct fuzz_input *input)
{
    const struct cel_device *device = sample_device(input->arena);
    string_list lines = text_split(input->arena, input->bytes, '\n');

    vec_each (line, &lines)
        try_selector(input->arena, device, *line);
}
