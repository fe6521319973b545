/* The text of tuning rules, as coll_gpu_tune writes it and as people edit it. */
#include "base/params.h"
#include "unit.h"

static mca_coll_gpu_rules_t rules;

static const char *parse(const char *text)
{
    return mca_coll_gpu_rules_parse(&rules, text, MCA_COLL_GPU_RING);
}

TEST(a_rule_holds_for_its_ranks_from_its_size_to_the_next_in_any_order)
{
    assert_null(parse("8:64K:direct,4:0:ring,8:8:oneshot,8:1M:auto"));
    assert_int_equal(mca_coll_gpu_rules_choose(&rules, 8, 4), MCA_COLL_GPU_AUTO);
    assert_int_equal(mca_coll_gpu_rules_choose(&rules, 8, 65535), MCA_COLL_GPU_ONESHOT);
    assert_int_equal(mca_coll_gpu_rules_choose(&rules, 8, 65536), MCA_COLL_GPU_DIRECT);
    assert_int_equal(mca_coll_gpu_rules_choose(&rules, 8, 1 << 20), MCA_COLL_GPU_AUTO);
    assert_int_equal(mca_coll_gpu_rules_choose(&rules, 4, 1 << 20), MCA_COLL_GPU_RING);
    assert_int_equal(mca_coll_gpu_rules_choose(&rules, 2, 1 << 20), MCA_COLL_GPU_AUTO);
}

TEST(blanks_capitals_a_last_comma_and_a_carriage_return_change_nothing)
{
    assert_null(parse(" 2 : 0 : OneShot ,\t2:1k:direct,\r"));
    assert_int_equal(rules.count, 2);
    assert_int_equal(mca_coll_gpu_rules_choose(&rules, 2, 1024), MCA_COLL_GPU_DIRECT);
    assert_null(parse(NULL));
    assert_int_equal(rules.count, 0);
}

TEST(a_bad_rule_is_pointed_out)
{
    static const char *const bad[] = {"2:0",
                                      "2:0:",
                                      "2:-1:ring",
                                      "0:0:ring",
                                      "65:0:ring",
                                      "2:1.5M:ring",
                                      "2:0:host",
                                      "2:0:bcast",
                                      "2:0:rings",
                                      "2:0:ring 4:0:ring",
                                      "2:99999999999G:ring",
                                      ",",
                                      "ring"};

    for (size_t i = 0; i < sizeof(bad) / sizeof(*bad); ++i) {
        char text[64];

        snprintf(text, sizeof(text), "4:0:ring,%s", bad[i]);
        assert_ptr_equal(parse(text), text + 9);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rule_holds_for_its_ranks_from_its_size_to_the_next_in_any_order),
        cmocka_unit_test(blanks_capitals_a_last_comma_and_a_carriage_return_change_nothing),
        cmocka_unit_test(a_bad_rule_is_pointed_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
