/* Files compiled into the binary: the bundled policies, the Lua library and the demo. */
#pragma once

#include <stddef.h>

struct embedded_file {
    const char *path; /* as in the source tree: "policies/least_waste.lua" */
    const char *text; /* NUL-terminated */
    size_t length;
};

/* Ended by an entry whose path is NULL. scripts/embed writes it at build time. */
extern const struct embedded_file embedded_files[];

const struct embedded_file *embedded_find(const char *path);
