#include <ctype.h>
#include <string.h>

#include "core/base/input.h"
#include "core/base/text.h"
#include "providers/common/xml.h"
#include "spec/fuzz/fuzz.h"

/* What decoders forget: other types, nothing, and the ends of each range. */
static const char AWKWARD[] =
    "[null, true, false, {}, [], [null], [{}], [[]], [\"\"], {\"\": {}}, 0, 1, -1, 2, 0.5, 100, 2147483647, "
    "2147483648, -2147483648, 9223372036854775807, 1e308, -1e308, 1e999, 1e-308, \"\", \" \", \"0\", \"-1\", \"1n\", "
    "\"2147483647\", \"9223372036854775807\", \"-9223372036854775808\", \"8Ei\", \"1e308\", \"NaN\", \"0%\", \"100%\", "
    "\"2147483647%\", \"0s\", \"-1s\", \"1ns\", \"2500000h\", \"0001-01-01T00:00:00Z\", \"9999-12-31T23:59:59Z\", "
    "\"/\", \"a/b/c\", \"..\", \"%s%n\", \"a\\nb\", \"\\u00e9\\ud83d\\ude00\"]";

struct place {
    cJSON *parent, *value;
};

struct mutation {
    struct arena arena;
    cJSON *documents;
    VEC(struct place) places;
    unsigned state;
    byte_mutator *mutate_bytes;
};

static int below(struct mutation *mutation, int bound)
{
    return rand_r(&mutation->state) % bound;
}

/* Puts a list's items back into it. */
static bool keep_document(void *context, const struct document *document, struct error *err)
{
    struct mutation *mutation = context;
    cJSON *copy = json_copy(&mutation->arena, document->value);

    (void)err;
    if (document->list) {
        vec_add(&mutation->arena, &mutation->places, (struct place){.value = copy});
        return true;
    }
    vec_each (item, &mutation->places)
        json_append(json_ensure_array(&mutation->arena, copy, "items"), item->value);
    mutation->places.count = 0;
    json_append(mutation->documents, copy);
    return true;
}

static void list_places(struct mutation *mutation, cJSON *parent)
{
    json_each (value, parent) {
        vec_add(&mutation->arena, &mutation->places, (struct place){parent, value});
        list_places(mutation, value);
    }
}

static void overwrite(cJSON *value, const cJSON *with)
{
    value->type = with->type;
    value->child = with->child;
    value->valuestring = with->valuestring;
    value->valuedouble = with->valuedouble;
}

static char *mutate_text(struct mutation *mutation, const char *text)
{
    size_t length = strlen(text), room = 2 * length + 32;
    char *bytes = memcpy(arena_alloc(&mutation->arena, room + 1), text, length);

    bytes[mutation->mutate_bytes((uint8_t *)bytes, length, room)] = '\0';
    return bytes;
}

static void change_one_value(struct mutation *mutation)
{
    struct arena *arena = &mutation->arena;
    struct place place = mutation->places.items[below(mutation, mutation->places.count)];
    const cJSON *other = mutation->places.items[below(mutation, mutation->places.count)].value;
    cJSON *value = place.value, *added;
    int choice = below(mutation, 10);
    struct error ignored;

    /* A cloud's XML becomes the same tree as its JSON, whose values can then be changed one by one. */
    if (choice < 5 && cJSON_IsString(value) && *value->valuestring == '<' &&
        (added = xml_parse(arena, value->valuestring, strlen(value->valuestring), &ignored))) {
        overwrite(value, added);
    } else if (choice == 0) {
        json_detach(place.parent, value);
    } else if (choice == 1) {
        overwrite(value, json_copy(arena, other));
    } else if (choice == 2) {
        added = json_append(place.parent, json_copy(arena, value->string ? other : value));
        added->string = other->string ? other->string : value->string;
    } else if (choice == 3 && value->string) {
        value->string = mutate_text(mutation, value->string);
    } else if (choice < 7 && cJSON_IsString(value)) {
        value->valuestring = mutate_text(mutation, value->valuestring);
    } else {
        const cJSON *awkward = json_parse(arena, AWKWARD, strlen(AWKWARD), &ignored);
        overwrite(value, cJSON_GetArrayItem(awkward, below(mutation, cJSON_GetArraySize(awkward))));
    }
}

/* Several at once, since a sum or a product overflows only then. */
static void stretch_numbers(struct mutation *mutation)
{
    static const char *const ends[] = {"0",     "-1",     "1000000", "2147483647", "9223372036854775807",
                                       "1e308", "-1e308", "1e-308"};
    const char *end = ends[below(mutation, COUNT_OF(ends))];
    int odds = 2 << below(mutation, 4);

    vec_each (place, &mutation->places) {
        cJSON *value = place->value;

        if (below(mutation, odds) || text_equal(value->string, "status"))
            continue;
        if (cJSON_IsNumber(value))
            value->valuedouble = strtod(end, NULL);
        else if (cJSON_IsString(value) && isdigit((unsigned char)*value->valuestring) &&
                 strlen(value->valuestring) < 12)
            value->valuestring = (char *)end;
    }
}

size_t fuzz_mutate(uint8_t *bytes, size_t length, size_t room, unsigned seed, byte_mutator *mutate_bytes)
{
    struct mutation mutation = {.state = seed, .mutate_bytes = mutate_bytes};
    struct buffer text = {0};
    struct error ignored;

    mutation.documents = json_array(&mutation.arena);
    if (below(&mutation, 4) && input_read_text((const char *)bytes, length, keep_document, &mutation, &ignored) &&
        cJSON_IsObject(json_first(mutation.documents))) {
        list_places(&mutation, mutation.documents);
        (below(&mutation, 5) ? change_one_value : stretch_numbers)(&mutation);
        json_each (document, mutation.documents) {
            json_print(&text, document);
            buffer_add_char(&text, '\n');
        }
    }
    if (text.length && text.length <= room)
        memcpy(bytes, text.bytes, length = text.length);
    else
        length = mutate_bytes(bytes, length, room);
    buffer_free(&text);
    arena_free(&mutation.arena);
    return length;
}
