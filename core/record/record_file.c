#include "core/record/record_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/record/format.h"

static bool fail(const char *path, struct error *err)
{
    return error_set(err, "%s: %s", path, strerror(errno));
}

/* True of a recording, of an empty file, and of a recording whose first line was cut short. */
static bool may_be_overwritten(const char *path, struct error *err)
{
    char start[sizeof RECORDING_START - 1];
    struct stat status;

    if (stat(path, &status) != 0)
        return errno == ENOENT || fail(path, err);
    FILE *file = S_ISREG(status.st_mode) ? fopen(path, "rbe") : NULL;
    if (!file)
        return S_ISREG(status.st_mode) ? fail(path, err) : error_set(err, "%s is not a regular file", path);
    size_t length = fread(start, 1, sizeof start, file);
    fclose(file);
    return memcmp(start, RECORDING_START, length) == 0 ||
           error_set(err, "%s is there already, and is not a recording; choose another name", path);
}

static bool drop_partial_line(struct record_file *file)
{
    char block[4096];

    file->size = lseek(file->descriptor, 0, SEEK_END);
    while (file->size > 0) {
        ssize_t length = MIN_OF(file->size, (ssize_t)sizeof block);

        if (pread(file->descriptor, block, (size_t)length, file->size - length) != length)
            return false;
        const char *newline = memrchr(block, '\n', (size_t)length);
        file->size -= newline ? block + length - 1 - newline : length;
        if (newline)
            break;
    }
    return ftruncate(file->descriptor, file->size) == 0;
}

static const char *older_path(struct arena *arena, const struct record_file *file)
{
    return arena_printf(arena, "%s.1", file->path);
}

bool record_file_open(struct record_file *file, struct error *err)
{
    SCOPED(arena) arena = {0};

    if (!may_be_overwritten(file->path, err) || !may_be_overwritten(older_path(&arena, file), err))
        return false;
    signal(SIGXFSZ, SIG_IGN); /* a limit on file sizes must fail the write, and not end the daemon */
    file->descriptor = open(file->path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0640);
    file->is_open = file->descriptor >= 0;
    if (!file->is_open)
        return fail(file->path, err);
    if (flock(file->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        error_set(err, "%s: another process is recording to it", file->path);
    else if (drop_partial_line(file) || fail(file->path, err))
        return true;
    record_file_close(file);
    return false;
}

bool record_file_has_room(const struct record_file *file, size_t length)
{
    return file->size + (int64_t)length <= file->max_bytes / 2;
}

bool record_file_rotate(struct record_file *file, struct error *err)
{
    SCOPED(arena) arena = {0};
    const char *older = older_path(&arena, file);
    bool moved = may_be_overwritten(older, err) && (rename(file->path, older) == 0 || fail(file->path, err));

    record_file_close(file);
    return moved && record_file_open(file, err);
}

bool record_file_append(struct record_file *file, const struct buffer *lines, struct error *err)
{
    for (size_t done = 0; done < lines->length;) {
        ssize_t written = write(file->descriptor, lines->bytes + done, lines->length - done);

        if (written < 0 && errno != EINTR) {
            fail(file->path, err);
            if (ftruncate(file->descriptor, file->size) != 0)
                record_file_close(file); /* the next open drops the partial line */
            return false;
        }
        done += (size_t)MAX_OF(written, 0);
    }
    file->size += (int64_t)lines->length;
    return true;
}

void record_file_close(struct record_file *file)
{
    if (file->is_open)
        close(file->descriptor);
    file->is_open = false;
}
