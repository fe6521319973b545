/* On real links, members that write to the same peer at once share its link while others idle. */
#include "algorithms/algorithms.h"
#include "nodes.h"
#include "unit.h"

enum {
    MEMBERS = 8,
    BYTES = 1 << 20,
    RANK_SHIFT = 32, /* made-up addresses name the rank whose output they are in */
    MOST_WRITES = 64,
};

typedef struct {
    int count, peers[MOST_WRITES];
} writes_t;

/* The member whose memory an output lies in. */
static int target_of(uint64_t operand)
{
    const int origin = (int) (operand >> MCA_COLL_GPU_ORIGIN_SHIFT);

    return MCA_COLL_GPU_ADDRESS == origin ? (int) (operand >> RANK_SHIFT) - 1
                                          : origin - MCA_COLL_GPU_TO_MEMBER;
}

static void read_moves(const uint64_t *words, uint32_t at, uint32_t end, int member,
                       writes_t *writes)
{
    while (at < end) {
        mca_coll_gpu_shape_t shape;

        memcpy(&shape, &words[at + 1], sizeof(shape));
        at += MCA_COLL_GPU_MOVE_WORDS + shape.inputs;
        for (int i = 0; i < shape.outputs; ++i, ++at) {
            if (target_of(words[at]) != member) {
                assert_in_range(writes->count, 0, MOST_WRITES - 1);
                writes->peers[writes->count++] = target_of(words[at]);
            }
        }
    }
}

/* The peers that a member writes to, in order. */
static writes_t writes_of(const mca_coll_gpu_variant_t *variant, int member)
{
    static ptrdiff_t offsets[MEMBERS];
    static mca_coll_gpu_program_t program;
    static mca_coll_gpu_block_table_t table;
    mca_coll_gpu_team_t team = {.ranks = MEMBERS,
                                .members = MEMBERS,
                                .member = member,
                                .most_ranks = 1,
                                .topology = topology_of(SWITCHED)};
    mca_coll_gpu_task_t task = {.pattern = variant->pattern,
                                .reduction = MCA_COLL_GPU_COPY,
                                .bytes = BYTES,
                                .is_inclusive = true};
    mca_coll_gpu_executable_t executable = {0};
    writes_t writes = {0};

    for (int rank = 0; rank < MEMBERS; ++rank) {
        team.member_of[rank] = rank;
        team.ranks_of[rank] = bit(rank);
        task.output[rank] = (char *) ((uintptr_t) (rank + 1) << RANK_SHIFT);
        task.input[rank] = task.output[rank] + 2 * (size_t) BYTES;
        task.shares[rank] = task.output_ranges[rank] =
            part_of((mca_coll_gpu_range_t){0, BYTES}, rank, MEMBERS, 1);
        offsets[rank] = (ptrdiff_t) task.shares[rank].at;
        task.share_offsets[rank] = offsets;
        task.tables[rank] = &table;
        if (MCA_COLL_GPU_PATTERN_SCAN == task.pattern) {
            task.output_ranges[rank] = (mca_coll_gpu_range_t){0, BYTES};
        }
        for (int side = 0; side < MCA_COLL_GPU_SIDES; ++side) {
            table.starts[side][rank + 1] = rank + 1;
            table.blocks[side][rank] =
                (mca_coll_gpu_block_t){offsets[rank], task.shares[rank].bytes};
        }
    }
    mca_coll_gpu_program_begin(&program, &executable, &task, &team, NULL);
    variant->write(&program);
    mca_coll_gpu_end_phase(&program);
    if (0 == program.track_count) {
        read_moves(program.words, 0, program.count, member, &writes);
    } else {

        for (uint32_t at = 0, end; at < program.count; at = end) {
            end = at + MCA_COLL_GPU_PHASE_WORDS + program.words[at + 2];
            read_moves(program.words, at + MCA_COLL_GPU_PHASE_WORDS, end, member, &writes);
        }
    }
    free(executable.words);
    return writes;
}

/* The staged variants in parts are left out. They have a track for each peer, and those run side by
 * side. */
TEST(no_two_members_write_to_the_same_peer_in_the_same_turn)
{
    const mca_coll_gpu_variant_t *const variants[] = {
        &mca_coll_gpu_direct_allreduce,   &mca_coll_gpu_staged_allreduce,
        &mca_coll_gpu_oneshot_allreduce,  &mca_coll_gpu_ring_allreduce,
        &mca_coll_gpu_direct_allgather,   &mca_coll_gpu_staged_allgather,
        &mca_coll_gpu_oneshot_allgather,  &mca_coll_gpu_bcast_allgather,
        &mca_coll_gpu_ring_allgather,     &mca_coll_gpu_direct_scan,
        &mca_coll_gpu_direct_alltoall,    &mca_coll_gpu_staged_alltoall,
        &mca_coll_gpu_ring_reduce_scatter};

    for (int i = 0; i < MCA_COLL_GPU_COUNT(variants); ++i) {
        uint64_t written[MOST_WRITES] = {0};

        for (int member = 0; member < MEMBERS; ++member) {
            const writes_t writes = writes_of(variants[i], member);

            assert_true(writes.count >= MEMBERS - 1);
            for (int turn = 0; turn < writes.count; ++turn) {
                if (has(written[turn], writes.peers[turn])) {
                    fail_msg("%s (%s): two members write to %d in turn %d",
                             mca_coll_gpu_algorithm_names[variants[i]->algorithm],
                             variants[i]->name, writes.peers[turn], turn);
                }
                written[turn] |= bit(writes.peers[turn]);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_two_members_write_to_the_same_peer_in_the_same_turn),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
