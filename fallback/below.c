#include "fallback/below.h"

#include "base/resume.h"
#include "fallback/host_copy.h"

int mca_coll_gpu_call_below(mca_coll_gpu_below_t *below, const mca_coll_gpu_args_t *args,
                            ompi_request_t **request)
{
    /* Only blocking collectives set the flag, since other threads may start the rest at any time.
     */
    const bool sets_busy =
        MCA_COLL_GPU_BLOCKING == args->form && !args->collective->is_local && !below->busy;

    if (sets_busy) {
        below->busy = true;
    }
    const int rc = args->collective->call_below(&below->table, args, request);
    if (sets_busy) {
        below->busy = false;
    }
    return rc;
}

void mca_coll_gpu_below_serve(mca_coll_gpu_below_t *below, mca_coll_gpu_call_t *call)
{
    mca_coll_gpu_host_copy_t copy;

    if (0 == mca_coll_gpu_call_context(call)) {
        call->outcome.rc = mca_coll_gpu_call_below(below, &call->args, NULL);
        return;
    }
    mca_coll_gpu_host_copy_allocate(&copy, call);
    MCA_COLL_GPU_WAIT_UNTIL(mca_coll_gpu_host_copy_in(&copy, call));
    call->outcome.rc = mca_coll_gpu_call_below(below, &copy.args, NULL);
    MCA_COLL_GPU_WAIT_UNTIL(OMPI_SUCCESS != call->outcome.rc
                            || mca_coll_gpu_host_copy_out(&copy, call));
    mca_coll_gpu_host_copy_free(&copy);
}
