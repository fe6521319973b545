#include "device/context_state.h"

#include "base/numbers.h"
#include "device/runtime.h"

/* A context beyond these has no state, and makes do with its default stream. */
static mca_coll_gpu_context_state_t states[64];
static opal_mutex_t lock = OPAL_MUTEX_STATIC_INIT;

static bool is_open(const mca_coll_gpu_context_state_t *state)
{
    return NULL != state->side_stream && mca_coll_gpu_is_alive(&state->reset_probe);
}

static hipStream_t create_stream(unsigned flags)
{
    hipStream_t stream;

    return OMPI_SUCCESS
                   == mca_coll_gpu_checked(hipStreamCreateWithFlags(&stream, flags),
                                           "creating a stream")
               ? stream
               : NULL;
}

static void destroy_stream(hipStream_t stream)
{
    if (NULL != stream) {
        mca_coll_gpu_checked(hipStreamDestroy(stream), "destroying a stream");
    }
}

static void destroy_event(hipEvent_t event)
{
    if (NULL != event) {
        mca_coll_gpu_checked(hipEventDestroy(event), "destroying an event");
    }
}

static void open_state(mca_coll_gpu_context_state_t *state, mca_coll_gpu_context_t context)
{
    const mca_coll_gpu_context_guard_t guard = mca_coll_gpu_push_context(context);

    /* The stream comes first, since freeing the allocation would wait for the whole GPU. */
    *state = (mca_coll_gpu_context_state_t){
        .context = context,
        .side_stream = guard.failed ? NULL : create_stream(hipStreamNonBlocking)};
    if (NULL != state->side_stream
        && OMPI_SUCCESS != mca_coll_gpu_allocate(1, false, &state->reset_probe)) {
        destroy_stream(state->side_stream);
        state->side_stream = NULL;
    }
    mca_coll_gpu_pop_context(guard);
}

mca_coll_gpu_context_state_t *mca_coll_gpu_state_of(mca_coll_gpu_context_t context)
{
    mca_coll_gpu_context_state_t *found = NULL;

    opal_mutex_lock(&lock);
    for (int i = 0; 0 != context && i < MCA_COLL_GPU_COUNT(states); ++i) {
        if (context == states[i].context || 0 == states[i].context) {
            if (!is_open(&states[i])) {
                open_state(&states[i], context);
            }
            found = NULL != states[i].side_stream ? &states[i] : NULL;
            break;
        }
    }
    opal_mutex_unlock(&lock);
    return found;
}

void *mca_coll_gpu_blocking_stream(mca_coll_gpu_context_t context)
{
    mca_coll_gpu_context_state_t *state = mca_coll_gpu_state_of(context);

    if (NULL == state) {
        return NULL;
    }
    opal_mutex_lock(&lock);
    if (NULL == state->blocking_stream) {
        state->blocking_stream = create_stream(hipStreamDefault);
    }
    opal_mutex_unlock(&lock);
    return state->blocking_stream;
}

void *mca_coll_gpu_take_event(mca_coll_gpu_context_t context)
{
    mca_coll_gpu_context_state_t *state = mca_coll_gpu_state_of(context);
    hipEvent_t event = NULL;

    opal_mutex_lock(&lock);
    if (NULL != state && 0 != state->spare_count) {
        event = state->spare_events[--state->spare_count];
    }
    opal_mutex_unlock(&lock);
    if (NULL == event
        && OMPI_SUCCESS
               != mca_coll_gpu_checked(hipEventCreateWithFlags(&event, hipEventDisableTiming),
                                       "creating an event")) {
        return NULL;
    }
    return event;
}

void mca_coll_gpu_return_event(mca_coll_gpu_context_t context, void *event)
{
    mca_coll_gpu_context_state_t *state = mca_coll_gpu_state_of(context);

    opal_mutex_lock(&lock);
    if (NULL != state && state->spare_count < MCA_COLL_GPU_COUNT(state->spare_events)) {
        state->spare_events[state->spare_count++] = event;
        event = NULL;
    }
    opal_mutex_unlock(&lock);
    destroy_event(event);
}

bool mca_coll_gpu_in_every_context(bool (*test)(void))
{
    bool holds = true;

    for (int i = 0; holds && i < MCA_COLL_GPU_COUNT(states); ++i) {
        if (is_open(&states[i])) {
            const mca_coll_gpu_context_guard_t guard = mca_coll_gpu_push_context(states[i].context);

            holds = test();
            mca_coll_gpu_pop_context(guard);
        }
    }
    return holds;
}

void mca_coll_gpu_context_states_close(void)
{
    for (mca_coll_gpu_context_state_t *state = states; state < states + MCA_COLL_GPU_COUNT(states);
         ++state) {
        if (is_open(state)) {
            const mca_coll_gpu_context_guard_t guard = mca_coll_gpu_push_context(state->context);

            destroy_stream(state->side_stream);
            destroy_stream(state->blocking_stream);
            destroy_event(state->all_work);
            for (int i = 0; i < state->spare_count; ++i) {
                destroy_event(state->spare_events[i]);
            }
            mca_coll_gpu_free(&state->reset_probe);
            mca_coll_gpu_pop_context(guard);
        }
        *state = (mca_coll_gpu_context_state_t){0};
    }
}
