#include "net/schedule.h"

static int floor_log2(int n)
{
    return 31 - __builtin_clz(n);
}

static int ceil_log2(int n)
{
    return n <= 1 ? 0 : floor_log2(n - 1) + 1;
}

/* Recursive doubling among a power of two of the nodes. Each of the others hands its data to a
 * neighbour in the first step, and gets the result back in the last. */
static mca_coll_gpu_step_t doubling(int nodes, int node, int step)
{
    const int levels = floor_log2(nodes), extra = nodes - (1 << levels);
    const int level = step - (extra > 0);
    const bool paired = node < 2 * extra, rests = paired && 1 == node % 2;

    if (level < 0 || level == levels) {
        const mca_coll_gpu_message_t all = {node ^ 1, 0, paired ? nodes : 0};

        return rests == (level < 0) ? (mca_coll_gpu_step_t){.out = all}
                                    : (mca_coll_gpu_step_t){.in = all, .reduces = level < 0};
    }
    const int other = (paired ? node / 2 : node - extra) ^ 1 << level;
    const mca_coll_gpu_message_t all = {other < extra ? 2 * other : other + extra, 0,
                                        rests ? 0 : nodes};
    return (mca_coll_gpu_step_t){all, all, true};
}

/*
 * Counting from its own, a node is responsible for `before` blocks. It hands the upper half to the
 * node at which that half begins, and gets as many blocks from the node as far behind. Halves are
 * rounded up, which serves any number of nodes.
 */
static mca_coll_gpu_step_t halving(int nodes, int node, int level)
{
    const int before = ((nodes - 1) >> level) + 1, after = (before + 1) / 2;
    const int ahead = (node + after) % nodes, behind = (node + nodes - after) % nodes;

    return (mca_coll_gpu_step_t){
        {ahead, ahead, before - after}, {behind, node, before - after}, true};
}

/* The same messages, backwards. */
static mca_coll_gpu_step_t spreading(int nodes, int node, int step)
{
    const mca_coll_gpu_step_t forwards = halving(nodes, node, ceil_log2(nodes) - 1 - step);

    return (mca_coll_gpu_step_t){forwards.in, forwards.out, false};
}

int mca_coll_gpu_steps(mca_coll_gpu_schedule_t schedule, int nodes)
{
    if (MCA_COLL_GPU_RECURSIVE_DOUBLING == schedule) {
        return floor_log2(nodes) + (0 == (nodes & (nodes - 1)) ? 0 : 2);
    }
    return ceil_log2(nodes) * (MCA_COLL_GPU_RECURSIVE_HALVING == schedule ? 2 : 1);
}

mca_coll_gpu_step_t mca_coll_gpu_step(mca_coll_gpu_schedule_t schedule, int nodes, int node,
                                      int step)
{
    const int levels = ceil_log2(nodes);

    switch (schedule) {
    case MCA_COLL_GPU_RECURSIVE_DOUBLING:
        return doubling(nodes, node, step);
    case MCA_COLL_GPU_RECURSIVE_HALVING:
        return step < levels ? halving(nodes, node, step) : spreading(nodes, node, step - levels);
    default:
        return spreading(nodes, node, step);
    }
}
