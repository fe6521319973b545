#include "call/below.h"

#include "call/shadow.h"

#include <stdlib.h>
#include <string.h>

#define IN_ITS_FORM(name, ...)                                                                     \
    (MCA_COLL_GPU_BLOCKING == a->form                                                              \
         ? table->coll_##name(__VA_ARGS__, a->comm, table->coll_##name##_module)                   \
     : MCA_COLL_GPU_NONBLOCKING == a->form                                                         \
         ? table->coll_i##name(__VA_ARGS__, a->comm, request, table->coll_i##name##_module)        \
         : table->coll_##name##_init(__VA_ARGS__, a->comm, a->info, request,                       \
                                     table->coll_##name##_init_module))

static int call_entry(const mca_coll_base_comm_coll_t *table, const mca_coll_gpu_args_t *a,
                      ompi_request_t **request)
{
    switch (a->collective) {
    case MCA_COLL_GPU_ALLREDUCE:
        return IN_ITS_FORM(allreduce, a->send, a->receive, a->count, a->type, a->op);
    case MCA_COLL_GPU_ALLGATHERV:
        return IN_ITS_FORM(allgatherv, a->send, a->send_count, a->send_type, a->receive, a->counts,
                           a->displacements, a->type);
    case MCA_COLL_GPU_ALLGATHER:
        return IN_ITS_FORM(allgather, a->send, a->send_count, a->send_type, a->receive, a->count,
                           a->type);
    case MCA_COLL_GPU_BROADCAST:
        return IN_ITS_FORM(bcast, a->receive, a->count, a->type, a->root);
    case MCA_COLL_GPU_REDUCE_TO_ROOT:
        return IN_ITS_FORM(reduce, a->send, a->receive, a->count, a->type, a->op, a->root);
    case MCA_COLL_GPU_REDUCE_SCATTER:
        return IN_ITS_FORM(reduce_scatter, a->send, a->receive, a->counts, a->type, a->op);
    case MCA_COLL_GPU_REDUCE_SCATTER_BLOCK:
        return IN_ITS_FORM(reduce_scatter_block, a->send, a->receive, a->count, a->type, a->op);
    default:
        return table->coll_reduce_local(a->send, a->receive, a->count, a->type, a->op,
                                        table->coll_reduce_local_module);
    }
}

int mca_coll_gpu_hand_down(mca_coll_gpu_below_t *below, const mca_coll_gpu_args_t *args,
                           ompi_request_t **request)
{
    /* Other threads may start the other forms, and MPI_Reduce_local, at any time. */
    const bool nests = MCA_COLL_GPU_BLOCKING == args->form
                       && MCA_COLL_GPU_REDUCE_LOCAL != args->collective && !below->busy;

    if (nests) {
        below->busy = true;
    }
    const int rc = call_entry(&below->table, args, request);
    if (nests) {
        below->busy = false;
    }
    return rc;
}

void mca_coll_gpu_below_serve(mca_coll_gpu_below_t *below, mca_coll_gpu_call_t *call)
{
    mca_coll_gpu_shadow_t shadow;

    if (0 == mca_coll_gpu_call_context(call)) {
        call->outcome.rc = mca_coll_gpu_hand_down(below, &call->args, NULL);
        return;
    }
    mca_coll_gpu_shadow_cast(&shadow, call);
    MCA_COLL_GPU_WAIT_UNTIL(mca_coll_gpu_shadow_fill(&shadow, call));
    call->outcome.rc = mca_coll_gpu_hand_down(below, &shadow.args, NULL);
    MCA_COLL_GPU_WAIT_UNTIL(OMPI_SUCCESS != call->outcome.rc
                            || mca_coll_gpu_shadow_deliver(&shadow, call));
    mca_coll_gpu_shadow_drop(&shadow);
}

bool mca_coll_gpu_below_can_defer(const mca_coll_gpu_below_t *below)
{
    const mca_coll_base_comm_coll_t *table = &below->table;
    mca_coll_base_avail_coll_t *each;

#define SERVES_BOTH(NAME, name)                                                                    \
    &&each->ac_module == table->coll_i##name##_module                                              \
        && each->ac_module == table->coll_##name##_init_module
    OPAL_LIST_FOREACH (each, table->module_list, mca_coll_base_avail_coll_t) {
        if (true MCA_COLL_GPU_EACH_COLLECTIVE(SERVES_BOTH)) {
            return 0 == strcmp(each->ac_component_name, "libnbc");
        }
    }
    return false;
}

int mca_coll_gpu_below_start(ompi_request_t **request, bool once)
{
    /* A rank with nothing to do has a request that is always complete. */
    if (OMPI_REQUEST_NOOP == (*request)->req_type) {
        return OMPI_SUCCESS;
    }
    /* libnbc frees a schedule and its buffers only as a request that is not persistent ends. */
    (*request)->req_persistent = !once;
    return (*request)->req_start(1, request);
}

/* libnbc never frees the schedule and the buffer of a persistent request, which are as large as the
 * message. Its header is not installed, so its request is recognised by name and size. */
void mca_coll_gpu_below_free(ompi_request_t **request)
{
    const opal_class_t *class = ((opal_object_t *) *request)->obj_class;
    mca_coll_gpu_libnbc_request_t *theirs = (mca_coll_gpu_libnbc_request_t *) *request;

    if (0 == strcmp(class->cls_name, "ompi_coll_libnbc_request_t")
        && sizeof(*theirs) == class->cls_sizeof && NULL != theirs->schedule) {
        OBJ_RELEASE(theirs->schedule);
        free(theirs->buffer);
        theirs->schedule = NULL;
        theirs->buffer = NULL;
    }
    ompi_request_free(request);
}
