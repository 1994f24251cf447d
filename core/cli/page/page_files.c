#include "core/cli/page/page_files.h"

#include <string.h>

#include "core/base/embedded.h"
#include "core/base/text.h"

static const char *content_type_of(const char *path)
{
    const char *ending = strrchr(path, '.');

    return text_equal(ending, ".html")  ? "text/html; charset=utf-8"
           : text_equal(ending, ".js")  ? "text/javascript; charset=utf-8"
           : text_equal(ending, ".css") ? "text/css; charset=utf-8"
           : text_equal(ending, ".svg") ? "image/svg+xml"
                                        : NULL;
}

bool page_file_respond(const char *path, struct server_response *response)
{
    SCOPED(arena) arena = {0};
    const struct embedded_file *file =
        embedded_find(text_equal(path, "/") ? "web/page/index.html" : arena_printf(&arena, "web%s", path));

    if (!file)
        return false;
    response->status = 200;
    response->content_type = content_type_of(file->path);
    buffer_add(&response->body, file->text, file->length);
    return true;
}
