#include "core/policy/zone.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "core/base/input.h"
#include "core/base/text.h"

enum { MAX_NAME_BYTES = 63 };
static const double LAST_INSTANT = 253402300799; /* the end of the year 9999 */

/* No dot can climb out of the folder, and the capital rules out "localtime" and the leap-second zones in "right". */
static bool is_zone_name(const char *zone)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-/";

    return isupper((unsigned char)*zone) && strlen(zone) <= MAX_NAME_BYTES && !zone[strspn(zone, allowed)];
}

/* libc would take anything else for UTC, in silence. */
static bool is_zone_file(const char *path)
{
    char magic[4];
    FILE *file = fopen(path, "rbe");
    bool found = file && fread(magic, sizeof magic, 1, file) == 1 && memcmp(magic, "TZif", sizeof magic) == 0;

    if (file)
        fclose(file);
    return found;
}

static long offset_in(const char *path, time_t instant)
{
    char *previous = mem_strdup(getenv("TZ"));
    struct tm local = {0};

    setenv("TZ", path, 1);
    tzset();
    localtime_r(&instant, &local);
    if (previous)
        setenv("TZ", previous, 1);
    else
        unsetenv("TZ");
    free(previous);
    return local.tm_gmtoff;
}

bool zone_offset(const char *zone, double instant, long *offset, struct error *err)
{
    static char last_good[PATH_MAX];
    const char *chosen = getenv("TZDIR"), *folder = text_starts_with(chosen, "/") ? chosen : "/usr/share/zoneinfo";
    char path[PATH_MAX];

    *offset = 0;
    if (!(fabs(instant) <= LAST_INSTANT))
        return error_set(err, "%g is not a time in Unix seconds", instant);
    if (text_equal(zone, "UTC"))
        return true;
    snprintf(path, sizeof path, "%s/%s", folder, zone);
    if (!is_zone_name(zone) || (!text_equal(path, last_good) && !is_zone_file(path)))
        return error_set(err, "unknown time zone \"%s\"; %s", zone,
                         input_is_folder(folder) ? "expected an IANA name, such as Europe/Berlin"
                                                 : "the tzdata package is not installed");
    memcpy(last_good, path, sizeof path);
    *offset = offset_in(path, (time_t)floor(instant));
    return true;
}
