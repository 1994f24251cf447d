/* libFuzzer's entry points. $FUZZ_TARGET names the target. */
#include <stdlib.h>

#include "spec/fuzz/fuzz.h"

byte_mutator LLVMFuzzerMutate;

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    static fuzz_target *target;

    if (!target)
        target = fuzz_find(getenv("FUZZ_TARGET"));
    fuzz_run(target, bytes, length);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t room, unsigned seed)
{
    return fuzz_mutate(bytes, length, room, seed, LLVMFuzzerMutate);
}
