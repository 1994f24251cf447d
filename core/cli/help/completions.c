#include "core/cli/help/completions.h"

#include <stdio.h>
#include <string.h>

#include "core/base/text.h"
#include "core/cli/commands.h"
#include "core/config/flag_table.h"
#include "core/policy/set.h"
#include "providers/registry/registry.h"

struct completer {
    struct arena arena;
    const char *lead, *partial; /* the word being typed, split after "--flag="; `lead` is "" for other words */
    const char *command;
};

static void offer(const struct completer *completer, const char *choice, const char *description)
{
    if (*choice && text_starts_with(choice, completer->partial))
        printf("%s%s%s%s\n", completer->lead, choice, description ? "\t" : "", description ? description : "");
}

static void offer_all(const struct completer *completer, string_list choices)
{
    vec_each (choice, &choices)
        offer(completer, *choice, NULL);
}

static void offer_commands(const struct completer *completer)
{
    for (const struct command *command = commands; command->name; command++)
        offer(completer, command->name, command->summary);
}

/* Prints the values that `flag` can take. Returns whether a file name is valid too. */
static bool offer_values(struct completer *completer, const struct flag *flag)
{
    struct arena *arena = &completer->arena;
    const char *choices = NULL;

    if (flag->type == FLAG_BOOL) {
        choices = "true false";
    } else if (text_equal(flag->name, "output")) {
        choices = text_equal(completer->command, "test") ? "table json tap junit" : "table json";
    } else if (text_equal(flag->name, "logging-format")) {
        choices = "text json";
    } else if (text_equal(flag->name, "expander")) {
        offer_all(completer, expander_names());
        return false;
    } else if (text_equal(flag->name, "cloud-provider")) {
        for (const struct provider_type *const *type = provider_types; *type; type++)
            offer(completer, (*type)->name, NULL);
        choices = "none";
    } else if (text_is_any(flag->name, "policy", "shadow-policy", "against") && *completer->partial) {
        offer_all(completer, policy_bundled_names(arena));
    }
    if (choices)
        offer_all(completer, text_split(arena, choices, ' '));
    return !choices && (flag->type == FLAG_STRING || flag->type == FLAG_LIST);
}

/* Prints the commands or subcommands that can follow `words`. Returns whether a file name is valid too. */
static bool offer_arguments(struct completer *completer, const string_list *words)
{
    const struct command *command = command_find(completer->command);

    if (!words->count || (words->count == 1 && text_equal(completer->command, "help")))
        offer_commands(completer);
    if (words->count == 2 && text_equal(completer->command, "policy") && text_equal(words->items[1], "show"))
        offer_all(completer, policy_bundled_names(&completer->arena));
    if (!command || !words->count)
        return false;
    /* In a usage such as "list | show NAME", the lower-case words are subcommands. */
    string_list forms = text_split(&completer->arena, words->count == 1 ? command->usage : "", '|');
    vec_each (form, &forms) {
        const char *start = *form + strspn(*form, " [");
        offer(completer, arena_strndup(&completer->arena, start, strspn(start, "abcdefghijklmnopqrstuvwxyz")), NULL);
    }
    return text_ends_with(command->usage, "...") && command->most_arguments;
}

void print_completions(int count, char *const *arguments)
{
    struct completer completer = {.lead = "", .partial = count ? arguments[count - 1] : ""};
    const char *equals = text_starts_with(completer.partial, "--") ? strchr(completer.partial, '=') : NULL;
    const struct flag *awaiting = NULL;
    string_list words = {0};
    bool takes_files = false;

    for (int i = 0; i < count - 1; i++) {
        const struct flag *named = awaiting ? NULL : options_find_flag(arguments[i]);

        if (!awaiting && arguments[i][0] != '-')
            vec_add(&completer.arena, &words, arguments[i]);
        awaiting = named && named->type != FLAG_BOOL ? named : NULL;
    }
    completer.command = words.count ? words.items[0] : "";
    if (equals && !awaiting) {
        size_t length = (size_t)(equals - completer.partial);
        awaiting = options_find_flag(arena_strndup(&completer.arena, completer.partial, length));
        completer.lead = arena_strndup(&completer.arena, completer.partial, length + 1);
        completer.partial = equals + 1;
    }
    if (awaiting) {
        takes_files = offer_values(&completer, awaiting);
    } else if (completer.partial[0] == '-') {
        vec_each (flag, &flag_table)
            if (flag->name && flag->offset != NO_EFFECT && flag_suits(flag, completer.command))
                offer(&completer, arena_printf(&completer.arena, "--%s", flag->name), flag->help);
    } else if (!equals) {
        takes_files = offer_arguments(&completer, &words);
    }
    puts(takes_files ? ":0" : ":4");
    arena_free(&completer.arena);
}
