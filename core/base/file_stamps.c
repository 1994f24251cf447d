#include "core/base/file_stamps.h"

#include <errno.h>
#include <sys/stat.h>

#include "core/base/map.h"

static uint64_t file_state(const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0)
        return errno == ENOENT ? 0 : 1;
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return 1; /* a pipe's times change even when it has nothing new */
    int64_t facts[] = {(int64_t)status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
    return hash_bytes(facts, sizeof facts) | 2;
}

bool file_stamps_add(struct arena *arena, file_stamp_list *stamps, const char *path)
{
    vec_add(arena, stamps, (struct file_stamp){arena_strdup(arena, path), file_state(path)});
    return vec_last(stamps)->state != 0;
}

bool file_stamps_changed(const file_stamp_list *stamps)
{
    return vec_any(stamp, stamps, file_state(stamp->path) != stamp->state);
}
