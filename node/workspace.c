#include "node/workspace.h"

#include "base/resume.h"
#include "device/resident.h"
#include "node/exports.h"

#include <stdlib.h>

/* What precedes the staging memory in the allocation. */
typedef struct {
    uint64_t program[MCA_COLL_GPU_PROGRAM_WORDS];
    alignas(MCA_COLL_GPU_ROW) uint32_t epoch;
    alignas(MCA_COLL_GPU_ROW) uint32_t ended;
    alignas(MCA_COLL_GPU_ROW) char odd_inbox[MCA_COLL_GPU_INBOX_BYTES];
} head_t;

_Static_assert(0 == offsetof(mca_coll_gpu_staging_t, inbox), "the two inboxes are adjacent");

static const size_t CLEARED_BYTES = sizeof(head_t) + offsetof(mca_coll_gpu_staging_t, slots);

static opal_mutex_t lock = OPAL_MUTEX_STATIC_INIT;
static mca_coll_gpu_workspace_t *workspaces[MCA_COLL_GPU_MAX_WORKSPACES];
static atomic_int in_use;

static mca_coll_gpu_workspace_t *create(int rank)
{
    mca_coll_gpu_workspace_t *workspace = NULL;
    int index = 0;

    opal_mutex_lock(&lock);
    while (index < MCA_COLL_GPU_MAX_WORKSPACES && NULL != workspaces[index]) {
        ++index;
    }
    if (MCA_COLL_GPU_MAX_WORKSPACES == index) {
        mca_coll_gpu_fail("%d communicators are bound to streams already", index);
    } else if (NULL == (workspace = workspaces[index] = malloc(sizeof(*workspace)))) {
        mca_coll_gpu_fail("out of host memory");
    } else {
        *workspace = (mca_coll_gpu_workspace_t){
            .signals = &mca_coll_gpu_self->process->area.workspaces[index],
            .index = index,
            .rank = rank};
        workspace->signals->abort = workspace->signals->ended = workspace->signals->enqueued = 0;
        ++in_use;
    }
    opal_mutex_unlock(&lock);
    return workspace;
}

/* Its memory is ready once the pool's stream is idle. */
static int allocate(mca_coll_gpu_workspace_t *workspace, mca_coll_gpu_node_t *node)
{
    mca_coll_gpu_board_entry_t *entry = &node->board.entries[node->board.rank];
    mca_coll_gpu_view_t *own_view = mca_coll_gpu_view_of(node, node->board.rank);
    mca_coll_gpu_memory_t memory;

    if (NULL == workspace || OMPI_SUCCESS != mca_coll_gpu_view_pin_area(own_view)
        || OMPI_SUCCESS
               != mca_coll_gpu_allocate(
                   round_up(CLEARED_BYTES + MCA_COLL_GPU_WORKSPACE_SLOT_BYTES, 2 << 20), true,
                   &memory)) {
        return OMPI_ERROR;
    }
    head_t *head = (head_t *) memory.base;

    mca_coll_gpu_pool_hold(0, &node->pool);
    opal_mutex_lock(&lock);
    workspace->memory = memory;
    workspace->pool_stream = mca_coll_gpu_pool_stream(node->pool);
    workspace->holds_pool = true;
    opal_mutex_unlock(&lock);
    workspace->staging[workspace->rank] = (char *) (head + 1);
    workspace->program = head->program;
    workspace->launches_early = mca_coll_gpu_can_launch_early();
    workspace->counters = (mca_coll_gpu_counters_t){&head->epoch, &head->ended};
    workspace->signals_on_device =
        &((mca_coll_gpu_host_area_t *) own_view->area)->workspaces[workspace->index];
    entry->workspace_index = workspace->index;

    const int rc = mca_coll_gpu_zero(mca_coll_gpu_pool_stream(node->pool), head, CLEARED_BYTES);

    return OMPI_SUCCESS == rc && node->board.size > 1
               ? mca_coll_gpu_export(&memory, &entry->workspace)
               : rc;
}

static int open_peers(mca_coll_gpu_workspace_setup_t *setup, const mca_coll_gpu_node_t *node)
{
    const mca_coll_gpu_board_t *board = &node->board;
    int rc = OMPI_SUCCESS;

    for (int rank = 0; rank < board->size && OMPI_SUCCESS == rc; ++rank) {
        char *base;

        opal_mutex_lock(&lock);
        setup->workspace->aborts[rank] =
            &node->peers[rank]
                 ->process->area.workspaces[board->entries[rank].workspace_index]
                 .abort;
        opal_mutex_unlock(&lock);
        if (rank != board->rank) {
            /* It may have the address of an allocation or a workspace that the peer has freed. */
            mca_coll_gpu_peer_close_retired(node->peers[rank]);
            rc = mca_coll_gpu_import(&board->entries[rank].workspace, &base);
            if (OMPI_ERR_RESOURCE_BUSY == rc) {
                mca_coll_gpu_workspaces_collect();
                rc = mca_coll_gpu_import(&board->entries[rank].workspace, &base);
            }
            setup->workspace->staging[rank] = OMPI_SUCCESS == rc ? base + sizeof(head_t) : NULL;
        }
    }
    return rc;
}

bool mca_coll_gpu_workspace_open(mca_coll_gpu_workspace_setup_t *setup, mca_coll_gpu_node_t *node)
{
    mca_coll_gpu_board_t *board = &node->board;

    RESUMABLE (setup->at) {
        mca_coll_gpu_exports_retire_freed(true);
        setup->workspace = create(board->rank);
        setup->rc = allocate(setup->workspace, node);
        AWAIT(mca_coll_gpu_is_idle(mca_coll_gpu_pool_stream(node->pool), &setup->rc));
        mca_coll_gpu_node_save_cause(node, setup->rc);
        AWAIT(mca_coll_gpu_vote_on(board, setup->rc));
        if (0 == board->tally) {
            setup->rc = mca_coll_gpu_node_save_cause(node, open_peers(setup, node));
            AWAIT(mca_coll_gpu_vote_on(board, setup->rc));
        }
        if (0 != board->tally) {
            mca_coll_gpu_node_warn(node, MCA_COLL_GPU_WARN_WORKSPACE, board->tally, node->cause);
            mca_coll_gpu_workspace_release(setup);
        }
        setup->tried = true;
    }
    return DONE;
}

void mca_coll_gpu_workspace_abort(const mca_coll_gpu_workspace_t *workspace)
{
    for (int rank = 0; rank < MCA_COLL_GPU_MAX_RANKS && NULL != workspace->aborts[rank]; ++rank) {
        *workspace->aborts[rank] = 1;
    }
}

/* Under the lock. If all our kernels have run, no peer is waiting for one. */
static void watch(const mca_coll_gpu_workspace_t *workspace)
{
    if (NULL != workspace && workspace->holds_pool && !workspace->released
        && (workspace->captured || !mca_coll_gpu_has_drained(workspace->signals))
        && (!mca_coll_gpu_is_alive(&workspace->memory)
            || mca_coll_gpu_is_broken(workspace->pool_stream))) {
        mca_coll_gpu_workspace_abort(workspace);
    }
}

void mca_coll_gpu_workspaces_watch(void)
{
    opal_mutex_lock(&lock);
    for (int index = 0; index < MCA_COLL_GPU_MAX_WORKSPACES; ++index) {
        watch(workspaces[index]);
    }
    opal_mutex_unlock(&lock);
}

void mca_coll_gpu_workspace_release(mca_coll_gpu_workspace_setup_t *setup)
{
    if (NULL != setup->workspace) {
        opal_mutex_lock(&lock);
        watch(setup->workspace);
        setup->workspace->released = true;
        opal_mutex_unlock(&lock);
        --in_use;
    }
    *setup = (mca_coll_gpu_workspace_setup_t){0};
}

int mca_coll_gpu_workspaces_in_use(void)
{
    return in_use;
}

/* Returns false if that would have to wait for a kernel that stays on the GPU. */
static bool free_memory(mca_coll_gpu_workspace_t *workspace)
{
    const mca_coll_gpu_context_guard_t guard = mca_coll_gpu_push_context(workspace->memory.context);
    const bool possible = !guard.failed && mca_coll_gpu_free_unless_busy(&workspace->memory);

    for (int rank = 0; possible && rank < MCA_COLL_GPU_MAX_RANKS; ++rank) {
        if (rank != workspace->rank && NULL != workspace->staging[rank]) {
            mca_coll_gpu_unimport(workspace->staging[rank] - sizeof(head_t));
        }
    }
    mca_coll_gpu_pop_context(guard);
    return possible;
}

static void collect(int index, bool finally)
{
    mca_coll_gpu_workspace_t *workspace = workspaces[index];
    const bool unneeded = finally
                          || (workspace->released && !workspace->captured
                              && mca_coll_gpu_has_drained(workspace->signals));
    const bool due = unneeded && (workspace->found_unneeded || !mca_coll_gpu_on_helper_thread);

    workspace->found_unneeded = unneeded;
    if (workspace->holds_pool
        && (!mca_coll_gpu_is_alive(&workspace->memory) || (due && free_memory(workspace)))) {
        workspace->signals->enqueued = workspace->signals->ended;
        workspace->holds_pool = false;
        mca_coll_gpu_pool_drop();
    }
    if (workspace->released && !workspace->holds_pool) {
        free(workspace);
        workspaces[index] = NULL;
    }
}

static void collect_all(bool finally)
{
    opal_mutex_lock(&lock);
    for (int index = 0; index < MCA_COLL_GPU_MAX_WORKSPACES; ++index) {
        if (NULL != workspaces[index]) {
            collect(index, finally);
        }
    }
    opal_mutex_unlock(&lock);
}

void mca_coll_gpu_workspaces_collect(void)
{
    collect_all(false);
}

void mca_coll_gpu_workspaces_close(void)
{
    collect_all(true);
}
