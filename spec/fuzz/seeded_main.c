/* Usage: seeded TARGET ROUNDS SCRATCH FILE...
 * Runs a target on each file, and on ROUNDS mutants of it that are the same every time. Each input is first written to
 * SCRATCH, so the one that failed is there afterwards. */
#include <stdio.h>
#include <string.h>

#include "core/base/text.h"
#include "spec/fuzz/fuzz.h"

enum { ROOM = 64 << 10, MOST_CHANGES = 4 };

static unsigned state;

static size_t below(size_t bound)
{
    return (size_t)rand_r(&state) % bound;
}

static size_t mutate_bytes(uint8_t *bytes, size_t length, size_t room)
{
    static const char notable[] = "\0\t\n\r \"'\\{}[]<>(),:-+.&*!#%=/09eE\xEF\xFF";
    size_t at = below(length + 1), span = below(MIN_OF(length - at, 16) + 1);

    switch (below(4)) {
    case 0:
        return at;
    case 1:
        memmove(bytes + at, bytes + at + span, length - at - span);
        return length - span;
    case 2:
        span = MIN_OF(span, room - length);
        memmove(bytes + at + span, bytes + at, length - at);
        return length + span;
    default:
        if (at < length)
            bytes[at] = (uint8_t)notable[below(sizeof notable - 1)];
        return length;
    }
}

static FILE *must_open(const char *path, const char *mode)
{
    FILE *file = fopen(path, mode);

    if (!file) {
        perror(path);
        exit(2);
    }
    return file;
}

int main(int argc, char **argv)
{
    static uint8_t seed[ROOM], mutant[ROOM];
    int64_t rounds, runs = 0;

    if (argc < 5 || !text_to_integer(argv[2], &rounds)) {
        fputs("usage: seeded TARGET ROUNDS SCRATCH FILE...\n", stderr);
        return 2;
    }
    fuzz_target *target = fuzz_find(argv[1]);
    for (char **path = argv + 4; *path; path++) {
        FILE *file = must_open(*path, "rb");
        size_t seed_length = fread(seed, 1, sizeof seed, file);

        fclose(file);
        for (int round = 0; round <= rounds; round++, runs++) {
            size_t length = seed_length;

            state = (unsigned)round;
            memcpy(mutant, seed, length);
            for (size_t changes = round ? 1 + below(MOST_CHANGES) : 0; changes; changes--)
                length = fuzz_mutate(mutant, length, ROOM, (unsigned)rand_r(&state), mutate_bytes);
            file = must_open(argv[3], "wb");
            fwrite(mutant, 1, length, file);
            fclose(file);
            fuzz_run(target, mutant, length);
        }
    }
    printf("%lld runs\n", (long long)runs);
    return 0;
}
