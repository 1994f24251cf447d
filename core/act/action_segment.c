#include "core/act/action_segment.h"

#include <isa-l/igzip_lib.h>
#include <string.h>

#include "core/base/base64.h"
#include "core/base/text.h"
#include "core/net/crypto.h"
#include "core/net/gunzip.h"

#define FORMAT_VERSION "1"
#define DATA_KEY "actions.jsonl.gz"

/* The last lines that a segment takes may carry it past its full size, but never this far. */
enum { MOST_BYTES = 3 * SEGMENT_FULL_BYTES, MOST_TEXT_BYTES = 2 * SEGMENT_FULL_TEXT_BYTES };

bool action_segment_is_full(const struct action_segment *segment)
{
    return segment->length >= SEGMENT_FULL_BYTES || segment->text_length >= SEGMENT_FULL_TEXT_BYTES;
}

bool action_segment_expand(const struct action_segment *segment, struct buffer *text)
{
    if (!segment->length)
        return true;
    struct gunzip *gunzip = gunzip_new();
    enum gunzip_status status = GUNZIP_MORE;
    size_t start = text->length;

    gunzip_feed(gunzip, segment->gzip, segment->length);
    while (status == GUNZIP_MORE && text->length - start <= MOST_TEXT_BYTES) {
        char piece[8192];
        size_t length = sizeof piece;

        status = gunzip_next(gunzip, piece, &length);
        buffer_add(text, piece, length);
    }
    bool whole = status == GUNZIP_DRAINED && gunzip_ended(gunzip);
    free(gunzip);
    return whole;
}

/* Compresses the whole segment again, because lines that are compressed a few at a time hardly shrink. */
void action_segment_append(struct action_segment *segment, const char *lines, size_t length)
{
    struct isal_zstream *stream = mem_zeroed(sizeof *stream);
    SCOPED(buffer) text = {0};

    action_segment_expand(segment, &text);
    buffer_add(&text, lines, length);
    size_t room = text.length + 1024; /* enough for text that does not compress at all */
    segment->gzip = mem_resize(segment->gzip, room);

    isal_deflate_stateless_init(stream);
    stream->level = 2;
    stream->level_buf_size = ISAL_DEF_LVL2_SMALL;
    stream->level_buf = mem_zeroed(stream->level_buf_size);
    stream->gzip_flag = IGZIP_GZIP;
    stream->end_of_stream = 1;
    stream->next_in = (uint8_t *)text.bytes;
    stream->avail_in = (uint32_t)text.length;
    stream->next_out = (uint8_t *)segment->gzip;
    stream->avail_out = (uint32_t)room;
    if (isal_deflate_stateless(stream) != COMP_OK)
        abort();

    segment->length = stream->total_out;
    segment->text_length = text.length;
    segment->gzip = mem_resize(segment->gzip, segment->length);
    free(stream->level_buf);
    free(stream);
}

void action_segment_free(struct action_segment *segment)
{
    free(segment->gzip);
    *segment = (struct action_segment){0};
}

void action_segment_store(const struct action_segment *segment, struct arena *arena, cJSON *config_map)
{
    const char *encoded = bytes_to_base64(arena, (struct bytes){segment->gzip, segment->length});

    json_put_text(arena, config_map, "data.version", FORMAT_VERSION);
    json_put_text(arena, config_map, "data.sequence", arena_printf(arena, "%lld", (long long)segment->sequence));
    json_put_entry(arena, config_map, "binaryData", DATA_KEY, encoded);
}

bool action_segment_load(struct action_segment *segment, const cJSON *config_map, struct error *err)
{
    const char *encoded = json_entry(config_map, "binaryData", DATA_KEY);
    const char *sequence = json_text(config_map, "data.sequence");
    struct action_segment loaded = {0};
    SCOPED(arena) scratch = {0};
    SCOPED(buffer) text = {0};

    if (!text_equal(json_text(config_map, "data.version"), FORMAT_VERSION))
        return error_set(err, "it is not in format version " FORMAT_VERSION);
    if (!sequence || !text_to_integer(sequence, &loaded.sequence) || loaded.sequence < 1 || loaded.sequence > INT32_MAX)
        return error_set(err, "data.sequence: must be a whole number from 1");
    const char *gzip = encoded ? base64_decode(&scratch, encoded, &loaded.length) : NULL;
    bool ok = gzip && loaded.length && loaded.length <= MOST_BYTES;

    if (ok) {
        loaded.gzip = memcpy(mem_zeroed(loaded.length), gzip, loaded.length);
        ok = action_segment_expand(&loaded, &text);
        loaded.text_length = text.length;
    }
    if (!ok) {
        action_segment_free(&loaded);
        return error_set(err, DATA_KEY " is missing, damaged or too large");
    }
    *segment = loaded;
    return true;
}
