#include <string.h>

#include "core/base/base64.h"
#include "core/net/crypto.h"
#include "spec/unit/harness.h"

static const char *decode(const char *text)
{
    size_t length;
    return base64_decode(test_arena, text, &length);
}

TEST(reads_back_every_length_on_one_line)
{
    char bytes[300];

    for (size_t length = 0; length < sizeof bytes; length++) {
        size_t decoded_length;

        bytes[length] = (char)(length * 37);
        const char *text = bytes_to_base64(test_arena, (struct bytes){bytes, length});
        const char *decoded = base64_decode(test_arena, text, &decoded_length);
        CHECK(decoded && decoded_length == length && memcmp(decoded, bytes, length) == 0 && !decoded[length]);
    }
}

TEST(skips_white_space)
{
    CHECK_TEXT(decode(" aGVs\r\nbG8g\td2\n9ybGQ=\n"), "hello world");
}

TEST(refuses_what_is_not_base64)
{
    CHECK(!decode("aGVs!G8="));
    CHECK(!decode("aGVs-----END"));
    CHECK(!decode("aGVsb"));
}
