#include "intranode/on_stream.h"

#include "base/resume.h"
#include "call/observation.h"
#include "intranode/in_place.h"
#include "node/exports.h"

/* A kernel that is launched early holds its multiprocessors until the one ahead of it ends. Behind
 * a call of this many bytes, that takes more from the program's kernels than the launch saves. */
enum {
    LONG_CALL = 32 << 20
};

static mca_coll_gpu_reason_t why_not(const mca_coll_gpu_team_t *team)
{
    if (team->time_sliced) {
        return MCA_COLL_GPU_TAKING_TURNS;
    }
    return !team->usable                ? MCA_COLL_GPU_NO_ROUTE
           : !team->topology.all_linked ? MCA_COLL_GPU_RELAYED
                                        : MCA_COLL_GPU_NO_REASON;
}

/* Whether a later call could choose the variant, and it has not had its self-test. */
static bool needs_test(const mca_coll_gpu_team_t *team, int index, bool strided)
{
    const mca_coll_gpu_variant_t *variant = mca_coll_gpu_variants[index];
    const mca_coll_gpu_facts_t facts = {&team->topology, .pattern = variant->pattern,
                                        .ranks = team->ranks, .strided = strided, .waits = true};
    const bool copies = MCA_COLL_GPU_PATTERN_ALLGATHER == variant->pattern
                        || MCA_COLL_GPU_PATTERN_ALLTOALL == variant->pattern;

    return !has(team->tested[true][strided], index) && team->members > 1 && (copies || !strided)
           && (team->topology.coherent || !variant->zero_copy)
           && (NULL == variant->serves || variant->serves(&facts));
}

/* A self-test waits for a stream of ours, which may share a hardware queue with the program's. So
 * the first call runs all of them, and later calls wait for no GPU. */
static bool test_all(mca_coll_gpu_on_stream_t *state, mca_coll_gpu_planner_t *planner,
                     mca_coll_gpu_setup_t *setup, bool captured)
{
    for (; state->candidate < 2 * MCA_COLL_GPU_VARIANTS; ++state->candidate) {
        const int variant = state->candidate / 2;
        const bool strided = 1 == state->candidate % 2;

        if (!setup->self_test_failed && 0 == setup->after_late_test.failures
            && needs_test(&setup->by_rank, variant, strided)
            && !mca_coll_gpu_test_variant(planner, setup, &setup->by_rank, variant,
                                          (mca_coll_gpu_launch_mode_t){.waits = true,
                                                                       .entry_barrier = true,
                                                                       .captured = captured},
                                          strided)) {
            return false;
        }
    }
    return true;
}

/* Kernels that wait for each other must all fit on the GPU at once, whichever communicators they
 * belong to. Each communicator gets an equal part, and one more part is left for other work. */
static int most_blocks(const mca_coll_gpu_team_t *team, int workspaces)
{
    return MAX(MIN(mca_coll_gpu_params.stream_blocks, team->blocks / (workspaces + 1)), 1);
}

static int upload(const mca_coll_gpu_executable_t *executable, uint64_t *to,
                  mca_coll_gpu_stream_t stream)
{
    int rc = OMPI_SUCCESS;

    for (uint32_t at = 0; at < executable->words_to_upload && OMPI_SUCCESS == rc;
         at += MCA_COLL_GPU_UPLOAD_WORDS) {
        mca_coll_gpu_upload_args_t args = {
            to + at, .count = MIN(executable->words_to_upload - at, MCA_COLL_GPU_UPLOAD_WORDS)};

        memcpy(args.words, executable->words + at, args.count * sizeof(*args.words));
        rc = mca_coll_gpu_queue_kernel(stream, mca_coll_gpu_upload_kernel(), &args, 1,
                                       MCA_COLL_GPU_UPLOAD_THREADS);
    }
    return rc;
}

/* By the launch call. The launches of one cached graph would wait for each other across streams. */
static int enqueue(const mca_coll_gpu_plan_t *plan, mca_coll_gpu_workspace_t *workspace,
                   const mca_coll_gpu_stage_t *stage)
{
    const mca_coll_gpu_stream_t stream = stage->call->stream.on;
    const mca_coll_gpu_launch_t *launch = &plan->executable.launch;
    const bool captured = stage->call->stream.captured;

    if (OMPI_SUCCESS != plan->rc) {
        return mca_coll_gpu_fail("%s", plan->node->cause);
    }
    if (plan->variant->zero_copy) {
        mca_coll_gpu_keep_exports_for_stream(stage->post.exports, captured);
    }
    if (captured) {
        workspace->captured = true;
    }

    int rc = upload(&plan->executable, workspace->program, stream);

    if (OMPI_SUCCESS == rc && 0 != launch->blocks) {
        const mca_coll_gpu_buffer_t *buffers = stage->call->buffers;
        const bool early = workspace->launches_early && !workspace->last_was_long;

        rc = (early ? mca_coll_gpu_queue_kernel_early : mca_coll_gpu_queue_kernel)(
            stream, launch->kernel, &launch->args, launch->blocks, launch->threads);
        workspace->last_was_long =
            MAX(buffers[MCA_COLL_GPU_INPUT].bytes, buffers[MCA_COLL_GPU_OUTPUT].bytes) >= LONG_CALL;
        workspace->signals->enqueued +=
            OMPI_SUCCESS == rc && !captured ? MCA_COLL_GPU_LAUNCH_STEP : 0;
    }
    return OMPI_SUCCESS == rc ? mca_coll_gpu_enqueue_copy_back(plan->node, stage, stream) : rc;
}

bool mca_coll_gpu_run_on_stream(mca_coll_gpu_on_stream_t *state, mca_coll_gpu_planner_t *planner,
                                mca_coll_gpu_setup_t *setup, mca_coll_gpu_stage_t *stage,
                                const mca_coll_gpu_agreement_t *agreement,
                                mca_coll_gpu_plan_t *plan, mca_coll_gpu_outcome_t *outcome)
{
    mca_coll_gpu_node_t *node = &setup->node;
    mca_coll_gpu_team_t *team = &setup->by_rank;

    RESUMABLE (state->at) {
        AWAIT(team->connected || mca_coll_gpu_connect_team(planner, team, node));
        outcome->reason = why_not(team);
        if (MCA_COLL_GPU_NO_REASON != outcome->reason) {
            return DONE;
        }
        state->opens = !setup->for_stream.tried;
        if (state->opens) {
            state->candidate = 0;
            AWAIT(test_all(state, planner, setup, stage->call->stream.captured));
            AWAIT(mca_coll_gpu_workspace_open(&setup->for_stream, node));
        }
        if (NULL == (stage->task.workspace = setup->for_stream.workspace)) {
            outcome->reason = MCA_COLL_GPU_NO_WORKSPACE;
            return DONE;
        }
        stage->task.most_blocks = most_blocks(team, agreement->workspaces + state->opens);
        stage->rounds =
            mca_coll_gpu_rounds(&stage->task, node->board.size, agreement->scratch_ranks);
        for (stage->round = 0; stage->round < stage->rounds && OMPI_SUCCESS == outcome->rc;
             ++stage->round) {
            AWAIT(mca_coll_gpu_plan(planner, setup, stage, agreement, plan));
            outcome->reason = planner->reason;
            if (NULL == plan->variant) {
                break;
            }
            outcome->algorithm = plan->variant->algorithm;
            mca_coll_gpu_observe_algorithm(stage->call, outcome->algorithm);

            /* The other ranks may have returned, and be waiting for their streams. */
            if (OMPI_SUCCESS != enqueue(plan, setup->for_stream.workspace, stage)) {
                mca_coll_gpu_show_failure(stage->call, mca_coll_gpu_cause());
                mca_coll_gpu_workspace_abort(setup->for_stream.workspace);
                outcome->rc = MPI_ERR_OTHER;
            }
        }
    }
    return DONE;
}
