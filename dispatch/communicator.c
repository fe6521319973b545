#include "dispatch/communicator.h"

#include <stdlib.h>
#include <string.h>

enum {
    LONG_CALL = 256 * 1024,

    /* Short calls with a root ask once they have moved this many bytes. Each counts as moving at
     * least the second number, for its latency. */
    ROOTED_BYTES_TO_ASK = 1024 * 1024,
    LEAST_ROOTED_BYTES = 256,
};

/* The table is large, and is filled in when the module is enabled. */
static void construct(mca_coll_gpu_communicator_t *state)
{
    memset(&state->channel, 0, (char *) &state->below.table - (char *) &state->channel);
}

/* Not in the disable hook, which only release 6 calls exactly once. */
static void destruct(mca_coll_gpu_communicator_t *state)
{
    mca_coll_gpu_channel_close(&state->channel);
    mca_coll_gpu_below_close(&state->below);
    free(state->neighbourhood);
    if (state->binding.bound) {
        mca_coll_gpu_workspaces_collect();
    }
}

OBJ_CLASS_INSTANCE(mca_coll_gpu_communicator_t, mca_coll_base_module_t, construct, destruct);

void mca_coll_gpu_communicator_open(mca_coll_gpu_communicator_t *state, ompi_communicator_t *comm)
{
    mca_coll_gpu_below_open(&state->below, comm);
    mca_coll_gpu_binding_open(&state->binding, comm);
    state->tag = ompi_coll_base_nbc_reserve_tags(comm, 1 + MCA_COLL_GPU_SCHEDULE_TAGS);
}

/* Asking makes all ranks wait for each other, which a short call with a root otherwise need not.
 * Such calls are therefore counted apart, and ask less often. */
static bool is_short_and_rooted(const mca_coll_gpu_args_t *args)
{
    return args->collective->has_root && args->bytes < LONG_CALL;
}

/* The ranks ask often at first, then seldom enough to cost a host-only program next to nothing, and
 * whenever the call is long. */
static bool asks(const mca_coll_gpu_communicator_t *state, const mca_coll_gpu_args_t *args)
{
    const unsigned number = state->cold_calls + 1, rooted = state->rooted_calls + 1;

    if (0 == args->bytes || args->collective->is_neighbourhood) {
        return 0 != args->bytes;
    }
    if (is_short_and_rooted(args)) {
        return mca_coll_gpu_params.eager || (rooted >= 8 && 0 == (rooted & (rooted - 1)))
               || state->rooted_bytes >= ROOTED_BYTES_TO_ASK;
    }
    return 0 == number % 64 || number <= 8 || 16 == number || 32 == number
           || args->bytes >= LONG_CALL;
}

static void count(mca_coll_gpu_communicator_t *state, const mca_coll_gpu_args_t *args)
{
    if (!is_short_and_rooted(args)) {
        state->cold_calls += 0 != args->bytes && !args->collective->is_neighbourhood;
    } else if (0 != args->bytes) {
        ++state->rooted_calls;
        state->rooted_bytes += MAX(args->bytes, LEAST_ROOTED_BYTES);
    }
}

static bool counts_as_halo_call(mca_coll_gpu_communicator_t *state, ompi_communicator_t *comm,
                                bool uses_device)
{
    if (mca_coll_gpu_halo_takes_channel(&state->channel.halo, comm, 0)) {
        return false;
    }
    mca_coll_gpu_halo_count(&state->channel.halo, comm, uses_device);
    state->seen_device |= uses_device;
    return true;
}

static bool may_have_cooled(const mca_coll_gpu_channel_t *channel, const mca_coll_gpu_args_t *args)
{
    return channel->hot && NULL != channel->internode && MCA_COLL_GPU_BLOCKING == args->form;
}

mca_coll_gpu_reason_t mca_coll_gpu_skips_channel(mca_coll_gpu_communicator_t *state,
                                                 const mca_coll_gpu_call_t *call)
{
    const mca_coll_gpu_args_t *args = &call->args;
    const bool uses_device = mca_coll_gpu_uses_device(call);

    if (args->collective->is_neighbourhood) {
        if (!counts_as_halo_call(state, args->comm, uses_device)) {
            return MCA_COLL_GPU_NO_REASON;
        }
        return (state->channel.hot && NULL != state->channel.internode)
                       || ompi_comm_size(args->comm) > (int) ompi_process_info.num_local_peers + 1
                   ? MCA_COLL_GPU_ACROSS_NODES
                   : MCA_COLL_GPU_COLD;
    }
    return may_have_cooled(&state->channel, args)
                   && mca_coll_gpu_has_cooled(&state->channel.internode->cooling, args, uses_device)
               ? MCA_COLL_GPU_COOLED
               : MCA_COLL_GPU_NO_REASON;
}

bool mca_coll_gpu_takes_fast_path(mca_coll_gpu_communicator_t *state,
                                  const mca_coll_gpu_args_t *args)
{
    if (args->collective->is_neighbourhood) {
        return mca_coll_gpu_surely_on_host(args) && counts_as_halo_call(state, args->comm, false);
    }
    if (may_have_cooled(&state->channel, args)) {
        return mca_coll_gpu_surely_on_host(args)
               && mca_coll_gpu_has_cooled(&state->channel.internode->cooling, args, false);
    }
    if (!mca_coll_gpu_channel_is_idle(&state->channel) || state->channel.hot || asks(state, args)
        || !mca_coll_gpu_surely_on_host(args)) {
        return false;
    }
    count(state, args);
    return true;
}

bool mca_coll_gpu_count_cold_call(mca_coll_gpu_communicator_t *state,
                                  const mca_coll_gpu_call_t *call)
{
    const bool asking = asks(state, &call->args);

    state->seen_device |=
        mca_coll_gpu_uses_device(call) || NULL != call->refusal || mca_coll_gpu_params.eager;
    count(state, &call->args);
    state->rooted_bytes = asking ? 0 : state->rooted_bytes;
    return asking;
}
