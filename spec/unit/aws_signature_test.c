/* The expected values are AWS's: its worked IAM example, and cases from its Signature Version 4 test suite. */
#include "providers/aws/signature.h"
#include "spec/unit/harness.h"

static const struct credentials EXAMPLE = {.key_id = "AKIDEXAMPLE",
                                           .secret = "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY"};

static const char *signed_like_the_suite(struct aws_request request)
{
    request.host = "example.amazonaws.com";
    request.region = "us-east-1";
    request.service = "service";
    request.date = "20150830T123600Z";
    return aws_authorization(test_arena, &request, &EXAMPLE);
}

TEST(signs_the_worked_example)
{
    struct aws_request request = {
        .method = "GET",
        .host = "iam.amazonaws.com",
        .path = "/",
        .query = "Action=ListUsers&Version=2010-05-08",
        .content_type = "application/x-www-form-urlencoded; charset=utf-8",
        .region = "us-east-1",
        .service = "iam",
        .date = "20150830T123600Z",
    };

    CHECK_TEXT(aws_authorization(test_arena, &request, &EXAMPLE),
               "AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/20150830/us-east-1/iam/aws4_request, "
               "SignedHeaders=content-type;host;x-amz-date, "
               "Signature=5d672d79c15b13162d9279b0855cfba6789a8edb4c82c400e06b5924a6f2b5d7");
}

TEST(signs_a_plain_get)
{
    CHECK_CONTAINS(signed_like_the_suite((struct aws_request){.method = "GET", .path = "/"}),
                   "Signature=5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31");
}

TEST(signs_a_form)
{
    struct aws_request request = {
        .method = "POST", .path = "/", .content_type = "application/x-www-form-urlencoded", .body = "Param1=value1"};

    CHECK_CONTAINS(signed_like_the_suite(request),
                   "Signature=ff11897932ad3f4e8b18135d722051e5ac45fc38421b1da7b9d196a0fe09473a");
}

TEST(encodes_the_path)
{
    CHECK_CONTAINS(signed_like_the_suite((struct aws_request){.method = "GET", .path = "/example space/"}),
                   "Signature=652487583200325589f1fba4c7e578f72c47cb61beeca81406b39ddec1366741");
}
