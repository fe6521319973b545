#include "fallback/below.h"

#include "base/resume.h"
#include "call/observation.h"
#include "fallback/host_copy.h"

/* Before release 6, an entry of a table holds a reference to its module. A component that replaces
 * itself releases that, so the saved entries that it can see must hold one too. */
static void count_references(const mca_coll_gpu_below_t *below, bool retain)
{
    for (int i = 0; !MCA_COLL_GPU_MODULES_FILL_TABLE && i < mca_coll_gpu_collective_count; ++i) {
        const mca_coll_gpu_entry_point_t *entry =
            &mca_coll_gpu_collectives[i]->entry_points[MCA_COLL_GPU_BLOCKING];
        mca_coll_base_module_t *module = mca_coll_gpu_handler(&below->table, entry).module;

        if (NULL != module && retain) {
            OBJ_RETAIN(module);
        } else if (NULL != module) {
            OBJ_RELEASE(module);
        }
    }
}

void mca_coll_gpu_below_open(mca_coll_gpu_below_t *below, ompi_communicator_t *comm)
{
    below->table = *comm->c_coll;
    below->opened = true;
    count_references(below, true);
}

void mca_coll_gpu_below_close(mca_coll_gpu_below_t *below)
{
    if (below->opened) {
        count_references(below, false);
    }
}

/*
 * A component that cannot serve a communicator, as coll/han may find, replaces its own entry in the
 * table and calls whatever is there then. Finding ours, it replaces nothing and calls us again. So
 * in such a nested call the table holds its entry, and we keep what it has left there. No other
 * thread can be in a blocking collective of this communicator.
 */
int mca_coll_gpu_call_below_nested(mca_coll_gpu_below_t *below, const mca_coll_gpu_args_t *args)
{
    const mca_coll_gpu_entry_point_t *entry =
        &args->collective->entry_points[MCA_COLL_GPU_BLOCKING];
    mca_coll_base_comm_coll_t *table = args->comm->c_coll;
    const mca_coll_gpu_handler_t above = mca_coll_gpu_handler(table, entry);

    mca_coll_gpu_set_handler(table, entry, mca_coll_gpu_handler(&below->table, entry));
    const int rc = args->collective->call_below(&below->table, args, NULL);
    mca_coll_gpu_set_handler(&below->table, entry, mca_coll_gpu_handler(table, entry));
    mca_coll_gpu_set_handler(table, entry, above);
    return rc;
}

void mca_coll_gpu_below_serve(mca_coll_gpu_below_t *below, mca_coll_gpu_call_t *call)
{
    mca_coll_gpu_host_copy_t copy;

    if (mca_coll_gpu_has_bad_buffer(call)) {
        call->outcome.rc = mca_coll_gpu_report_bad_buffer(call);
        return;
    }
    if (0 == mca_coll_gpu_call_context(call)) {
        call->outcome.rc = mca_coll_gpu_call_below(below, &call->args, NULL);
        return;
    }
    mca_coll_gpu_observe_algorithm(call, MCA_COLL_GPU_BELOW);
    mca_coll_gpu_host_copy_allocate(&copy, call);
    MCA_COLL_GPU_WAIT_UNTIL(mca_coll_gpu_host_copy_in(&copy, call));
    call->outcome.rc = mca_coll_gpu_call_below(below, &copy.args, NULL);
    MCA_COLL_GPU_WAIT_UNTIL(OMPI_SUCCESS != call->outcome.rc
                            || mca_coll_gpu_host_copy_out(&copy, call));
    mca_coll_gpu_host_copy_free(&copy);
}
