#include "dispatch/binding.h"

#include "base/info.h"
#include "base/resume.h"
#include "base/sizes.h"
#include "net/exchange.h"
#include "node/workspace.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define KEY "coll_gpu_stream"

/* Takes what %p prints, and Python's hex(). Other digits could be in either base. */
static bool parse_handle(const char *text, void **handle)
{
    const char *end;

    text += strspn(text, MCA_COLL_GPU_BLANKS);
    *handle = NULL;
    errno = 0;
    if (0 == strncasecmp(text, "0x", 2)) {
        *handle = (void *) (uintptr_t) strtoull(text, (char **) &end, 16);
    } else {
        end = text + (0 == strncmp(text, "(nil)", 5) ? 5 : strspn(text, "0"));
    }
    return 0 == errno && end != text && '\0' == end[strspn(end, MCA_COLL_GPU_BLANKS)];
}

/* Open MPI asks this for the key's new value, and MPI_Comm_set_info must not change it. */
static mca_coll_gpu_info_text_t keep_value(opal_infosubscriber_t *comm,
                                           mca_coll_gpu_info_text_t key,
                                           mca_coll_gpu_info_text_t wanted)
{
    static _Thread_local char value[OPAL_MAX_INFO_VAL + 1];

    (void) wanted;
    return mca_coll_gpu_info_get(comm->s_info, key, value, sizeof(value)) ? value : NULL;
}

/* Open MPI has no other record of how a communicator came about than its first name. */
static bool is_duplicate(const ompi_communicator_t *comm)
{
    return NULL != strstr(comm->c_name, " DUP FROM ");
}

static mca_coll_gpu_context_t current_context(void)
{
    return mca_coll_gpu_runtime_started() ? mca_coll_gpu_current_context() : 0;
}

void mca_coll_gpu_binding_open(mca_coll_gpu_binding_t *binding, ompi_communicator_t *comm)
{
    char value[OPAL_MAX_INFO_VAL + 1];

    binding->unchecked = is_duplicate(comm) && !OMPI_COMM_IS_INTER(comm);
    if (!mca_coll_gpu_info_get(comm->super.s_info, KEY, value, sizeof(value))) {
        return;
    }
    binding->keyed = is_duplicate(comm);
    if (binding->keyed && !parse_handle(value, &binding->stream.handle)) {
        binding->refusal =
            "the info key " KEY " is not a handle as %p prints it, such as 0x5581c0de";
    }
    binding->bound = binding->keyed && NULL == binding->refusal;
    if (binding->bound) {
        opal_infosubscribe_subscribe(&comm->super, KEY, value, keep_value);
        binding->stream.context = current_context();
        mca_coll_gpu_workspaces_collect();
    } else {
        opal_info_delete(comm->super.s_info, KEY);
    }
}

int mca_coll_gpu_binding_check(mca_coll_gpu_binding_t *binding, ompi_communicator_t *comm, int tag)
{
    mca_coll_gpu_logical_or_t question = {0};
    bool any_unbound = false;

    binding->unchecked = false;
    if (!binding->bound) {
        return mca_coll_gpu_logical_or_true(comm, tag);
    }
    MCA_COLL_GPU_WAIT_UNTIL(mca_coll_gpu_logical_or(&question, comm, tag, &any_unbound));
    if (any_unbound) {
        binding->refusal = "this rank has bound the communicator to a stream, but another has not. "
                           "Give all of them the info key " KEY;
        opal_info_delete(comm->super.s_info, KEY);
    }
    return question.exchange.rc;
}

void mca_coll_gpu_binding_apply(mca_coll_gpu_binding_t *binding, mca_coll_gpu_call_t *call)
{
    mca_coll_gpu_stream_t *stream = &binding->stream;

    call->refusal = binding->refusal;
    if (!binding->bound) {
        return;
    }
    if (0 != mca_coll_gpu_call_context(call)) {
        stream->context = mca_coll_gpu_call_context(call);
    } else if (0 == stream->context) {
        stream->context = current_context();
    }
    const mca_coll_gpu_context_guard_t guard = mca_coll_gpu_push_context(stream->context);
    const mca_coll_gpu_capture_t capture = mca_coll_gpu_capture_of(*stream);

    mca_coll_gpu_pop_context(guard);
    call->stream =
        (mca_coll_gpu_call_stream_t){true, MCA_COLL_GPU_NOT_CAPTURED != capture, .on = *stream};
    if (MCA_COLL_GPU_CAPTURE_INVALID == capture) {
        call->refusal = "an earlier call of the program has invalidated the capture of its stream";
    }
}

void mca_coll_gpu_enforce_refusal(mca_coll_gpu_call_t *call)
{
    if (NULL != call->refusal && OMPI_SUCCESS == call->outcome.rc) {
        mca_coll_gpu_show_failure(call, call->refusal);
        call->outcome.rc = MPI_ERR_OTHER;
    }
}
