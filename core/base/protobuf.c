/* nanopb writes the wire format. Reading is done in place, by protobuf_wire.h. */
#include "core/base/protobuf.h"

#include <math.h>
#include <string.h>

#include "core/base/protobuf_wire.h"
#include "core/base/times.h"

/* nanopb's headers moved into a folder in 0.4.8. */
#if __has_include(<nanopb/pb.h>)
#include <nanopb/pb_encode.h>
#else
#include <pb_encode.h>
#endif

/* Limits for one whole message. Two bytes can make a JSON value, and proto_decode compares each map entry with the
 * earlier ones. No object in etcd has MOST_OBJECT_VALUES. Depth needs no limit, since no table contains itself. */
enum { MOST_VALUES = 1000000, MOST_OBJECT_VALUES = 4000000, MOST_MAP_ENTRIES = 10000 };

enum { WRAPPED = 1 };                /* the one field of a quantity, a time or JSON text */
enum { ENTRY_KEY = 1, ENTRY_VALUE }; /* on the wire, a map is a list of messages with these two fields */

struct proto_reader {
    struct arena *arena;
    struct error *err;
    bool is_object; /* see proto_decode_object */
    int values, most_values, map_entries;
};

static enum wire_type wire_type_of(enum proto_type type)
{
    if (type == PROTO_INT32 || type == PROTO_INT64 || type == PROTO_BOOL)
        return WIRE_VARINT;
    return type == PROTO_DOUBLE ? WIRE_FIXED64 : WIRE_BYTES;
}

/* The value is followed by `room` bytes for its text. */
static cJSON *new_value(struct arena *arena, int type, size_t room)
{
    cJSON *value = arena_alloc_unzeroed(arena, sizeof *value + room);

    *value = (cJSON){.type = type};
    return value;
}

/* `name` is not copied, and is NULL in an array. */
static cJSON *add_child(cJSON *container, const char *name, cJSON *value)
{
    cJSON *first = container->child;

    value->string = (char *)name;
    if (first) {
        value->prev = first->prev;
        first->prev = first->prev->next = value;
    } else {
        container->child = value->prev = value;
    }
    return value;
}

static bool read_text(struct proto_reader *reader, struct wire_bytes text, cJSON **value)
{
    size_t length = wire_length(text);

    if (!reader->is_object && length && memchr(text.next, '\0', length))
        return error_set(reader->err, "the text holds a NUL byte");
    *value = new_value(reader->arena, cJSON_String, length + 1);
    char *copy = (*value)->valuestring = (char *)(*value + 1);
    if (length)
        memcpy(copy, text.next, length);
    copy[length] = '\0';
    return true;
}

static bool read_wrapped(struct proto_reader *reader, struct wire_bytes message, enum proto_type type, cJSON **value)
{
    const double far_off = 1e15; /* seconds; millions of years, which still fit a struct tm */
    struct wire_field inner;
    struct error ignored;

    if (!wire_find(message, WRAPPED, type == PROTO_TIME ? WIRE_VARINT : WIRE_BYTES, &inner))
        return error_set(reader->err, "the message is malformed");
    if (type == PROTO_QUANTITY)
        return read_text(reader, inner.number ? inner.bytes : wire_of("0", 1), value);
    if (type == PROTO_JSON && inner.number) {
        *value = json_parse(reader->arena, (const char *)inner.bytes.next, wire_length(inner.bytes), &ignored);
    } else if (type == PROTO_TIME && wire_length(message)) {
        double seconds = MAX_OF(-far_off, MIN_OF((double)(int64_t)inner.bits, far_off));

        *value = new_value(reader->arena, cJSON_String, 0);
        (*value)->valuestring = (char *)timestamp_format(reader->arena, seconds, 0);
    }
    return true;
}

static bool read_message(struct proto_reader *reader, struct wire_bytes bytes, const struct proto_field *fields,
                         cJSON *message);

/* Leaves `value` as it is for what JSON would call null. */
static bool read_value(struct proto_reader *reader, const struct wire_field *wire, const struct proto_field *field,
                       cJSON **value)
{
    double number;

    switch (field->type) {
    case PROTO_TEXT:
        return read_text(reader, wire->bytes, value);
    case PROTO_MESSAGE:
        *value = new_value(reader->arena, cJSON_Object, 0);
        return read_message(reader, wire->bytes, field->fields, *value);
    case PROTO_BOOL:
        *value = new_value(reader->arena, wire->bits ? cJSON_True : cJSON_False, 0);
        return true;
    case PROTO_INT32:
        number = (int32_t)wire->bits;
        break;
    case PROTO_INT64:
        number = (double)(int64_t)wire->bits;
        break;
    case PROTO_DOUBLE:
        memcpy(&number, &wire->bits, sizeof number);
        if (!isfinite(number))
            return error_set(reader->err, "the number is not finite");
        break;
    default:
        return read_wrapped(reader, wire->bytes, field->type, value);
    }
    *value = new_value(reader->arena, cJSON_Number, 0);
    (*value)->valuedouble = number;
    return true;
}

static bool read_map_entry(struct proto_reader *reader, struct wire_bytes entry, const struct proto_field *field,
                           cJSON *map)
{
    struct wire_field wire_key, wire_value;
    cJSON *key = NULL, *value = NULL;

    if (!reader->is_object && ++reader->map_entries > MOST_MAP_ENTRIES)
        return error_set(reader->err, "the message has more than the limit of %d map entries", MOST_MAP_ENTRIES);
    if (!wire_find(entry, ENTRY_KEY, WIRE_BYTES, &wire_key) ||
        !wire_find(entry, ENTRY_VALUE, wire_type_of(field->type), &wire_value))
        return error_set(reader->err, "an entry is malformed");
    if (!read_text(reader, wire_key.bytes, &key) ||
        (wire_value.number && !read_value(reader, &wire_value, field, &value)))
        return false;
    if (!value)
        value = json_from_text(reader->arena, "");
    if (reader->is_object) /* a Go map has each key once */
        add_child(map, key->valuestring, value);
    else
        json_set(reader->arena, map, key->valuestring, value);
    return true;
}

/* The member that an earlier occurrence of the field made, or NULL. */
static cJSON *find_earlier(const cJSON *message, const struct proto_field *field)
{
    cJSON *last = message->child ? message->child->prev : NULL;

    return last && last->string == field->name ? last : json_member(message, field->name);
}

/* `is_first` says that the field cannot have come before. */
static bool read_field(struct proto_reader *reader, const struct wire_field *wire, const struct proto_field *field,
                       bool is_first, cJSON *message)
{
    cJSON *earlier = is_first ? NULL : find_earlier(message, field), *value = NULL;

    if (wire->type != (field->shape == PROTO_MAP ? WIRE_BYTES : wire_type_of(field->type)))
        return error_set(reader->err, "the field has the wrong type");
    if (++reader->values > reader->most_values)
        return error_set(reader->err, "the message has more than the limit of %d values", reader->most_values);
    if (field->shape == PROTO_INLINE) {
        if (!is_first)
            return error_set(reader->err, "the field is repeated or out of order");
        return read_message(reader, wire->bytes, field->fields, message);
    }
    if (field->shape == PROTO_MAP || field->shape == PROTO_LIST) {
        int type = field->shape == PROTO_MAP ? cJSON_Object : cJSON_Array;
        cJSON *container = earlier ? earlier : add_child(message, field->name, new_value(reader->arena, type, 0));

        if (field->shape == PROTO_MAP)
            return read_map_entry(reader, wire->bytes, field, container);
        if (!read_value(reader, wire, field, &value))
            return false;
        if (value)
            add_child(container, NULL, value);
        return true;
    }
    if (earlier)
        json_detach(message, earlier);
    if (field->shape == PROTO_OMIT_EMPTY && !wire->bits)
        return true;
    if (!read_value(reader, wire, field, &value))
        return false;
    if (value)
        add_child(message, field->name, value);
    return true;
}

static bool read_message(struct proto_reader *reader, struct wire_bytes bytes, const struct proto_field *fields,
                         cJSON *message)
{
    /* Go writes fields in the order of their numbers, so an object's members need no search for an earlier one. Other
     * messages always do, since two of their rows may have one name. */
    uint32_t highest = reader->is_object ? 0 : UINT32_MAX;
    const struct proto_field *field = fields;

    while (wire_length(bytes)) {
        struct wire_field wire = {0};
        bool whole = wire_take_field(&bytes, &wire);

        /* An object's table is in that order too, so the search for a row goes on from the last one. */
        if (wire.number < highest)
            field = fields;
        while (field->number && (reader->is_object ? field->number < wire.number : field->number != wire.number))
            field++;
        bool known = field->number && field->number == wire.number, is_first = wire.number > highest;
        if (!whole)
            return error_set(reader->err, "%s%sthe message is cut short or malformed", known ? field->name : "",
                             known ? ": " : "");
        highest = MAX_OF(highest, wire.number);
        if (!known)
            continue;
        if (!read_field(reader, &wire, field, is_first, message))
            return error_prefix(reader->err, "%s", field->name);
    }
    return true;
}

static cJSON *decode(struct proto_reader reader, const struct proto_field *fields, struct wire_bytes bytes)
{
    cJSON *message = json_object(reader.arena);
    return read_message(&reader, bytes, fields, message) ? message : NULL;
}

cJSON *proto_decode(struct arena *arena, const struct proto_field *fields, const void *bytes, size_t length,
                    struct error *err)
{
    return decode((struct proto_reader){arena, err, .most_values = MOST_VALUES}, fields, wire_of(bytes, length));
}

cJSON *proto_decode_object(struct arena *arena, const struct proto_field *fields, const void *bytes, size_t length,
                           struct error *err)
{
    return decode((struct proto_reader){arena, err, .is_object = true, .most_values = MOST_OBJECT_VALUES}, fields,
                  wire_of(bytes, length));
}

static const struct proto_field *find_named(const struct proto_field *fields, const char *name)
{
    for (const struct proto_field *field = fields, *inner; field->number; field++) {
        if (field->shape == PROTO_INLINE && (inner = find_named(field->fields, name)))
            return inner;
        if (field->shape != PROTO_INLINE && *field->name == *name && strcmp(field->name, name) == 0)
            return field;
    }
    return NULL;
}

/* A value of the wrong type is kept, for its reader to report. */
cJSON *proto_outline(struct arena *arena, const struct proto_field *fields, const cJSON *message)
{
    cJSON *copy = arena_copy(arena, message, sizeof *message);

    copy->next = copy->prev = NULL;
    if (!fields)
        return copy;
    copy->child = NULL;
    json_each (child, message) {
        const struct proto_field *field = child->string ? find_named(fields, child->string) : NULL;

        if (field)
            add_child(copy, child->string,
                      proto_outline(arena, field->shape == PROTO_MAP ? NULL : field->fields, child));
        else if (cJSON_IsArray(message))
            add_child(copy, NULL, proto_outline(arena, fields, child));
    }
    return copy;
}

static bool append_bytes(pb_ostream_t *stream, const pb_byte_t *bytes, size_t length)
{
    buffer_add(stream->state, bytes, length);
    return true;
}

/* Starts a field. Writing to the stream cannot fail. */
static pb_ostream_t start_field(struct buffer *out, uint32_t number, pb_wire_type_t wire_type)
{
    pb_ostream_t stream = {.callback = append_bytes, .state = out, .max_size = SIZE_MAX};

    pb_encode_tag(&stream, wire_type, number);
    return stream;
}

static void write_bytes(struct buffer *out, uint32_t number, const char *bytes, size_t length)
{
    pb_ostream_t stream = start_field(out, number, PB_WT_STRING);
    pb_encode_string(&stream, (const pb_byte_t *)bytes, length);
}

void proto_add_encoded(struct buffer *out, uint32_t number, const struct buffer *message)
{
    write_bytes(out, number, buffer_text(message), message->length);
}

static void write_number(struct buffer *out, uint32_t number, enum proto_type type, const cJSON *value)
{
    const double limit = 9e18; /* just inside an int64 */
    pb_ostream_t stream = start_field(out, number, type == PROTO_DOUBLE ? PB_WT_64BIT : PB_WT_VARINT);

    if (type == PROTO_DOUBLE)
        pb_encode_fixed64(&stream, &value->valuedouble);
    else if (type == PROTO_BOOL)
        pb_encode_varint(&stream, cJSON_IsTrue(value) ? 1 : 0);
    else
        pb_encode_varint(&stream, (uint64_t)(int64_t)fmax(fmin(value->valuedouble, limit), -limit));
}

static void write_value(struct buffer *out, uint32_t number, const struct proto_field *field, const cJSON *value)
{
    const char *text = cJSON_IsString(value) ? value->valuestring : "";
    SCOPED(buffer) inner = {0};
    SCOPED(arena) scratch = {0};
    struct error ignored;
    cJSON seconds = {0};

    if (field->type == PROTO_TEXT) {
        write_bytes(out, number, text, strlen(text));
    } else if (field->type == PROTO_QUANTITY || field->type == PROTO_JSON) {
        text = field->type == PROTO_JSON ? json_to_text(&scratch, value) : text;
        write_bytes(&inner, WRAPPED, text, strlen(text));
        proto_add_encoded(out, number, &inner);
    } else if (field->type == PROTO_TIME) {
        if (timestamp_parse(text, &seconds.valuedouble, &ignored))
            write_number(&inner, WRAPPED, PROTO_INT64, &seconds);
        proto_add_encoded(out, number, &inner);
    } else if (field->type == PROTO_MESSAGE) {
        proto_encode(&inner, field->fields, value);
        proto_add_encoded(out, number, &inner);
    } else {
        write_number(out, number, field->type, value);
    }
}

static void write_map_entry(struct buffer *out, const struct proto_field *field, const cJSON *member)
{
    SCOPED(buffer) entry = {0};

    write_bytes(&entry, ENTRY_KEY, member->string, strlen(member->string));
    write_value(&entry, ENTRY_VALUE, field, member);
    proto_add_encoded(out, field->number, &entry);
}

void proto_encode(struct buffer *out, const struct proto_field *fields, const cJSON *message)
{
    for (const struct proto_field *field = fields; field->number; field++) {
        const cJSON *value = field->shape == PROTO_INLINE ? message : json_member(message, field->name);

        if (field->shape == PROTO_LIST)
            json_each (item, value)
                write_value(out, field->number, field, item);
        else if (field->shape == PROTO_MAP)
            json_each (member, value)
                write_map_entry(out, field, member);
        else if (value)
            write_value(out, field->number, field, value);
    }
}
