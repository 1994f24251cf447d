/* Reading what people save: YAML or JSON, in UTF-8 or UTF-16, with or without byte order marks.
 * The path "-" is standard input. Errors about a file start with its path. */
#pragma once

#include "core/base/document.h"
#include "core/base/vec.h"

/* Streams a file's documents. */
[[nodiscard]] bool input_read_file(const char *path, document_sink *sink, void *context, struct error *err);
/* The same for text in memory, such as a ConfigMap's value. */
[[nodiscard]] bool input_read_text(const char *text, size_t length, document_sink *sink, void *context,
                                   struct error *err);

/* `text` has its line end, unless it is the last line and the file has none. */
typedef bool line_sink(void *context, const char *text, size_t length, int line, struct error *err);
/* Streams a file's lines, each of at most DOCUMENT_MAX_BYTES. */
[[nodiscard]] bool input_read_lines(const char *path, line_sink *sink, void *context, struct error *err);
/* Of its text, in whatever encoding. False for anything but a regular file, as looking into a pipe would use it up. */
bool input_starts_with(const char *path, const char *prefix);

/* A whole file as UTF-8 text, refused above `max_bytes` or if it holds a NUL. */
[[nodiscard]] char *input_load_text(struct arena *arena, const char *path, size_t max_bytes, struct error *err);
/* The same for a file's bytes in memory. */
[[nodiscard]] char *input_decode_text(struct arena *arena, const char *bytes, size_t length, struct error *err);
/* One whole YAML or JSON value; a null value if the text has none. */
[[nodiscard]] cJSON *input_parse(struct arena *arena, const char *text, struct error *err);
[[nodiscard]] cJSON *input_load_value(struct arena *arena, const char *path, struct error *err);

/* In any case, as Windows has it. */
bool input_has_extension(const char *name, const char *extension);
bool input_is_folder(const char *path);
/* The names in a folder that do not start with a dot, sorted. */
[[nodiscard]] bool input_list_folder(struct arena *arena, const char *path, string_list *names, struct error *err);
