/* Lanes go where the bytes are, and chunks fit their slots, at sizes that no job can afford. */
#include "algorithms/lanes.h"
#include "base/params.h"
#include "unit.h"

#include <stdlib.h>

TEST(the_busiest_lane_carries_about_the_same_however_the_total_is_divided)
{
    static const int weights[][8] = {
        {1, 1, 1, 1, 1, 1, 1, 1}, {1, 2, 3, 4, 5, 6, 7, 8}, {1000, 1, 1, 1, 1, 1, 1, 1}};
    const size_t total = (size_t) 6 << 30;

    for (int i = 0; i < MCA_COLL_GPU_COUNT(weights); ++i) {
        mca_coll_gpu_track_t tracks[8];
        size_t sum = 0;

        for (int track = 0; track < 8; ++track) {
            sum += weights[i][track];
        }
        for (int track = 0; track < 8; ++track) {
            tracks[track].longest = total / sum * weights[i][track];
        }
        assert_int_equal(mca_coll_gpu_share_lanes(tracks, 8, 128), 128);
        for (int track = 0; track < 8; ++track) {
            assert_true(tracks[track].longest / tracks[track].lanes < total / 128 * 11 / 10);
        }
    }
}

TEST(every_track_has_a_lane_even_with_fewer_blocks)
{
    mca_coll_gpu_track_t tracks[5] = {{.longest = 1 << 30}, {.longest = 0}, {.longest = 1}};

    assert_int_equal(mca_coll_gpu_share_lanes(tracks, 5, 2), 5);
    for (int track = 0; track < 5; ++track) {
        assert_int_equal(tracks[track].lanes, 1);
    }
}

TEST(a_chunk_is_whole_packs_and_fits_its_slot_and_the_parameter)
{
    unsigned seed = 1;

    for (int i = 0; i < 100000; ++i) {
        const size_t room = 128 + rand_r(&seed) % (1 << rand_r(&seed) % 24);
        const mca_coll_gpu_track_t track = {
            .longest = (size_t) rand_r(&seed) << 4 >> rand_r(&seed) % 36,
            .hops = rand_r(&seed) % 64,
            .lanes = 1 + rand_r(&seed) % 192,
        };

        mca_coll_gpu_params.chunk_size = 16 + rand_r(&seed) % (1 << rand_r(&seed) % 24);
        const size_t chunk = mca_coll_gpu_chunk_of(&track, room);
        assert_in_range(chunk, 16, mca_coll_gpu_params.chunk_size);
        assert_int_equal(chunk % 16, 0);
        assert_in_range(mca_coll_gpu_pitch_of(chunk), chunk + 15, room);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_busiest_lane_carries_about_the_same_however_the_total_is_divided),
        cmocka_unit_test(every_track_has_a_lane_even_with_fewer_blocks),
        cmocka_unit_test(a_chunk_is_whole_packs_and_fits_its_slot_and_the_parameter),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
