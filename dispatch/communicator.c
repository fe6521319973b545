#include "dispatch/communicator.h"

#include <string.h>

enum {
    LONG_CALL = 256 * 1024
};

/* The table is large, and is filled in when the module is enabled. */
static void construct(mca_coll_gpu_communicator_t *state)
{
    memset(&state->channel, 0, (char *) &state->below.table - (char *) &state->channel);
}

/* Not in the disable hook, which before release 6 runs once for each entry point, or never. */
static void destruct(mca_coll_gpu_communicator_t *state)
{
    mca_coll_gpu_channel_close(&state->channel);
}

OBJ_CLASS_INSTANCE(mca_coll_gpu_communicator_t, mca_coll_base_module_t, construct, destruct);

void mca_coll_gpu_communicator_open(mca_coll_gpu_communicator_t *state, ompi_communicator_t *comm)
{
    state->below.table = *comm->c_coll;
    state->tag = ompi_coll_base_nbc_reserve_tags(comm, MCA_COLL_GPU_TAGS);
}

/* Asking makes all ranks wait for each other, which a short call with a root otherwise need not. */
static bool counts(const mca_coll_gpu_args_t *args)
{
    return 0 != args->bytes && (args->bytes >= LONG_CALL || !args->collective->has_root);
}

/* The ranks ask often at first, then seldom enough to cost a host-only program next to nothing, and
 * whenever the call is long. */
static bool asks(const mca_coll_gpu_communicator_t *state, const mca_coll_gpu_args_t *args)
{
    const unsigned number = state->cold_calls + 1;

    return counts(args)
           && (0 == number % 64 || number <= 8 || 16 == number || 32 == number
               || args->bytes >= LONG_CALL);
}

bool mca_coll_gpu_takes_fast_path(mca_coll_gpu_communicator_t *state,
                                  const mca_coll_gpu_args_t *args)
{
    if (!mca_coll_gpu_channel_is_idle(&state->channel) || state->channel.hot || asks(state, args)
        || !mca_coll_gpu_surely_on_host(args)) {
        return false;
    }
    state->cold_calls += counts(args);
    return true;
}

bool mca_coll_gpu_count_cold_call(mca_coll_gpu_communicator_t *state,
                                  const mca_coll_gpu_call_t *call)
{
    const bool asking = asks(state, &call->args);

    state->seen_device |= 0 != mca_coll_gpu_call_context(call) || mca_coll_gpu_params.eager;
    state->cold_calls += counts(&call->args);
    return asking;
}
