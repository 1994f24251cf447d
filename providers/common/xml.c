#include "providers/common/xml.h"

#include <expat.h>
#include <limits.h>

#include "core/base/text.h"

enum { MAX_DEPTH = 32, MAX_ELEMENTS = 4000000 };

struct xml_builder {
    XML_Parser parser;
    struct arena *arena;
    cJSON *open[MAX_DEPTH + 1]; /* [0] holds the root */
    int depth, elements;
    struct buffer text;
    const char *refusal;
};

static void refuse(struct xml_builder *builder, const char *why)
{
    builder->refusal = why;
    XML_StopParser(builder->parser, XML_FALSE);
}

static void start_element(void *context, const XML_Char *name, const XML_Char **)
{
    struct xml_builder *builder = context;
    cJSON *parent = builder->open[builder->depth];

    if (builder->depth == MAX_DEPTH || ++builder->elements > MAX_ELEMENTS) {
        refuse(builder, builder->depth == MAX_DEPTH ? "nested too deeply" : "too many elements");
        return;
    }
    if (!parent->child && text_is_any(name, "member", "item"))
        parent->type = cJSON_Array;
    cJSON *element = json_append(parent, json_object(builder->arena));
    element->string = arena_strdup(builder->arena, name);
    builder->open[++builder->depth] = element;
    buffer_truncate(&builder->text, 0);
}

static void end_element(void *context, const XML_Char *)
{
    struct xml_builder *builder = context;

    if (builder->refusal) /* expat still ends an empty element whose start was refused */
        return;
    cJSON *element = builder->open[builder->depth--];
    if (!element->child) {
        element->type = cJSON_String;
        element->valuestring = arena_strdup(builder->arena, buffer_text(&builder->text));
    }
}

static void add_text(void *context, const XML_Char *text, int length)
{
    struct xml_builder *builder = context;
    buffer_add(&builder->text, text, (size_t)length);
}

static void start_doctype(void *context, const XML_Char *, const XML_Char *, const XML_Char *, int)
{
    refuse(context, "a DOCTYPE is not expected");
}

cJSON *xml_parse(struct arena *arena, const char *text, size_t length, struct error *err)
{
    struct xml_builder builder = {.parser = XML_ParserCreate(NULL), .arena = arena, .open = {json_object(arena)}};

    if (!builder.parser)
        mem_exhausted();
    XML_SetUserData(builder.parser, &builder);
    XML_SetElementHandler(builder.parser, start_element, end_element);
    XML_SetCharacterDataHandler(builder.parser, add_text);
    XML_SetStartDoctypeDeclHandler(builder.parser, start_doctype);

    bool ok = XML_Parse(builder.parser, text, (int)MIN_OF(length, INT_MAX), XML_TRUE) == XML_STATUS_OK;
    if (!ok)
        error_set(err, "line %lu: %s", XML_GetCurrentLineNumber(builder.parser),
                  builder.refusal ? builder.refusal : XML_ErrorString(XML_GetErrorCode(builder.parser)));
    XML_ParserFree(builder.parser);
    buffer_free(&builder.text);
    return ok ? builder.open[0]->child : NULL;
}
