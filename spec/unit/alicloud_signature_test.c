/* The first two expected values are from Alibaba Cloud's signing examples, for ECS and for Auto Scaling. */
#include "core/net/crypto.h"
#include "providers/alicloud/signature.h"
#include "spec/unit/harness.h"

TEST(signs_the_ecs_example)
{
    CHECK_TEXT(alicloud_signature(test_arena, "GET",
                                  "Timestamp=2016-02-23T12%3A46%3A24Z&Format=XML&AccessKeyId=testid&"
                                  "Action=DescribeRegions&SignatureMethod=HMAC-SHA1&"
                                  "SignatureNonce=3ee8c1b8-83d3-44af-a94f-4e0ad82fd6cf&Version=2014-05-26&"
                                  "SignatureVersion=1.0",
                                  "testsecret"),
               "OLeaidS1JvxuMvnyHOwuJ+uX5qY=");
}

TEST(signs_the_auto_scaling_example)
{
    CHECK_TEXT(alicloud_signature(test_arena, "GET",
                                  "TimeStamp=2014-08-15T11%3A10%3A07Z&Format=xml&AccessKeyId=testid&"
                                  "Action=DescribeScalingGroups&SignatureMethod=HMAC-SHA1&RegionId=cn-qingdao&"
                                  "SignatureNonce=1324fd0e-e2bb-4bb1-917c-bd6e437f1710&SignatureVersion=1.0&"
                                  "Version=2014-08-28",
                                  "testsecret"),
               "SmhZuLUnXmqxSEZ/GqyiwGqmf+M=");
}

TEST(puts_a_name_before_a_longer_one_that_starts_with_it)
{
    struct bytes expected = crypto_hmac(test_arena, "SHA1", bytes_of("key&"), "POST&%2F&Id.1%3Da%26Id.10%3Db");

    CHECK_TEXT(alicloud_signature(test_arena, "POST", "Id.10=b&Id.1=a", "key"), bytes_to_base64(test_arena, expected));
}
