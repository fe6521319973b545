/* What a request keeps of its arguments. */
#include "call/args.h"
#include "unit.h"

TEST(copies_of_the_arrays_outlive_the_callers)
{
    mca_coll_gpu_arrays_t copies = {0};

    for (int entries = 1; entries <= 3; ++entries) {
        mca_coll_gpu_count_t counts[] = {5, 6, 7};
        mca_coll_gpu_displacement_t displacements[] = {-1, 0, 1};
        ompi_datatype_t *types[] = {MPI_INT, MPI_INT, MPI_INT};
        mca_coll_gpu_side_t side =
            mca_coll_gpu_side_with_counts(NULL, entries, MCA_COLL_GPU_COUNTS_OF(counts),
                                          MCA_COLL_GPU_DISPLACEMENTS_OF(displacements), NULL, true);

        side.types = types;
        assert_true(mca_coll_gpu_copy_arrays(&side, &copies));
        for (int i = 0; i < entries; ++i) {
            counts[i] = displacements[i] = 99;
            types[i] = NULL;
            assert_int_equal(MCA_COLL_GPU_COUNT_IN(side.counts, i), 5 + i);
            assert_int_equal(MCA_COLL_GPU_DISPLACEMENT_IN(side.displacements, i), i - 1);
            assert_ptr_equal(side.types[i], MPI_INT);
        }
    }
    mca_coll_gpu_free_arrays(&copies);
}

TEST(each_type_of_an_array_is_retained_unless_mpi_ignores_its_side)
{
    static ompi_datatype_t derived[2];
    static ompi_communicator_t comm;
    ompi_datatype_t *types[] = {&derived[0], &derived[1]};
    const mca_coll_gpu_args_t args = {.comm = &comm,
                                      .send = {.types = types, .entries = 2, .significant = true},
                                      .receive = {.type = &derived[0]}};

    mca_coll_gpu_args_retain(&args);
    assert_int_equal(derived[0].super.super.obj_reference_count, 1);
    assert_int_equal(derived[1].super.super.obj_reference_count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_of_the_arrays_outlive_the_callers),
        cmocka_unit_test(each_type_of_an_array_is_retained_unless_mpi_ignores_its_side),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
