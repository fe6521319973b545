#include "intranode/enqueue.h"

#include "base/profile.h"

static void launch(mca_coll_gpu_enqueued_t *enqueued, const mca_coll_gpu_launch_t *work)
{
    const mca_coll_gpu_plan_t *plan = enqueued->plan;

    if (plan->executable.resumable) {
        enqueued->peers_progress = mca_coll_gpu_board_peers_progress(&plan->node->board);
    }
    mca_coll_gpu_profile_mark(MCA_COLL_GPU_PLANNING);
    enqueued->rc =
        mca_coll_gpu_launch(&plan->node->pool->launcher, enqueued->stream, work, &enqueued->kernel);
    mca_coll_gpu_profile_mark(MCA_COLL_GPU_LAUNCHING);
    mca_coll_gpu_node_save_cause(plan->node, enqueued->rc);
}

void mca_coll_gpu_enqueue(const mca_coll_gpu_plan_t *plan, mca_coll_gpu_stream_t stream,
                          mca_coll_gpu_enqueued_t *enqueued)
{
    const mca_coll_gpu_executable_t *executable = &plan->executable;

    *enqueued = (mca_coll_gpu_enqueued_t){plan, stream, .rc = plan->rc};
    if (OMPI_SUCCESS == enqueued->rc && 0 != executable->words_to_upload) {
        enqueued->rc = mca_coll_gpu_node_save_cause(
            plan->node, mca_coll_gpu_launcher_upload(
                            &plan->node->pool->launcher, stream, plan->node->pool->program.base,
                            executable->words, executable->words_to_upload));
    }
    if (OMPI_SUCCESS == enqueued->rc && 0 != executable->launch.blocks) {
        launch(enqueued, &executable->launch);
    }
}

void mca_coll_gpu_enqueue_rest(mca_coll_gpu_enqueued_t *enqueued)
{
    mca_coll_gpu_launch_t rest = enqueued->plan->executable.launch;

    rest.args.pipeline.resume = 1;
    launch(enqueued, &rest);
}
