/*
 * Set-up takes three allgathers: of each rank's host, address and parameters; of the keys under
 * which it has sent its shared memory to the others; and of whether it could attach to theirs.
 */
#include "node/node.h"

#include "base/fault_tolerance.h"
#include "base/numbers.h"
#include "base/params.h"
#include "base/resume.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    uint64_t host;
    mca_coll_gpu_address_t address;
    mca_coll_gpu_shared_params_t params;
} introduction_t;

enum {
    PROCESS,
    BOARD,
    FILES
};

typedef struct {
    bool failed;
    uint64_t keys[FILES];
} progress_t;

/* Open MPI's own flag for a local peer is not the same on all ranks in every launch. */
static uint64_t this_host(void)
{
    uint64_t hash = 1;

    for (const char *c = ompi_process_info.nodename; '\0' != *c; ++c) {
        hash = hash_in(hash, (unsigned char) *c);
    }
    return hash;
}

/* Begins a round, and returns this rank's record, or NULL after setting the error. */
static void *begin_round(mca_coll_gpu_node_t *node, size_t bytes)
{
    void *record = mca_coll_gpu_bootstrap_begin(&node->bootstrap, bytes);

    node->rc = NULL != record ? node->rc : OMPI_ERR_OUT_OF_RESOURCE;
    return record;
}

static void introduce(mca_coll_gpu_node_t *node)
{
    introduction_t *introduction = begin_round(node, sizeof(*introduction));

    if (NULL != introduction) {
        node->own_rc =
            mca_coll_gpu_node_save_cause(node, mca_coll_gpu_postbox_open(&introduction->address));
        introduction->host = this_host();
        mca_coll_gpu_params_shared(&introduction->params);
    }
}

static void find_local_ranks(mca_coll_gpu_node_t *node, ompi_communicator_t *comm)
{
    const introduction_t *first = mca_coll_gpu_bootstrap_record(&node->bootstrap, 0);
    const int size = ompi_comm_size(comm);
    mca_coll_gpu_map_t *map = &node->map;
    uint64_t *hosts = calloc(size, sizeof(*hosts));

    for (int rank = 0; NULL != hosts && rank < size && OMPI_SUCCESS == node->rc; ++rank) {
        const introduction_t *introduction = mca_coll_gpu_bootstrap_record(&node->bootstrap, rank);

        hosts[rank] = introduction->host;
        if (!mca_coll_gpu_params_agree(&first->params, &introduction->params, comm, rank)) {
            node->rc = MPI_ERR_ARG;
        }
    }
    if (NULL == hosts || !mca_coll_gpu_map_init(map, hosts, size, ompi_comm_rank(comm))) {
        node->rc = OMPI_ERR_OUT_OF_RESOURCE;
    } else if (map->most > MCA_COLL_GPU_MAX_RANKS) {
        node->state = MCA_COLL_GPU_NODE_TOO_FULL;
    } else if (map->nodes > MCA_COLL_GPU_MAX_NODES) {
        node->state = MCA_COLL_GPU_NODE_ONE_OF_TOO_MANY;
    } else {
        node->ranks = mca_coll_gpu_ranks_on(map, map->node);
        mca_coll_gpu_board_init(&node->board, comm, node->ranks,
                                mca_coll_gpu_size_of(map, map->node), map->local_rank);
        for (int rank = 0; rank < node->board.size; ++rank) {
            const introduction_t *introduction =
                mca_coll_gpu_bootstrap_record(&node->bootstrap, node->ranks[rank]);

            node->addresses[rank] = introduction->address;
        }
    }
    free(hosts);
}

int mca_coll_gpu_node_save_cause(mca_coll_gpu_node_t *node, int rc)
{
    if (OMPI_SUCCESS != rc) {
        snprintf(node->cause, sizeof(node->cause), "%s", mca_coll_gpu_cause());
    }
    return rc;
}

static void create_segments(mca_coll_gpu_node_t *node)
{
    const int rank = node->board.rank;

    if (OMPI_SUCCESS == node->own_rc) {
        node->own_rc = mca_coll_gpu_node_save_cause(
            node, mca_coll_gpu_peers_open(node->addresses[rank], &node->files[PROCESS]));
    }
    if (OMPI_SUCCESS == node->own_rc && 0 == rank) {
        node->own_rc = mca_coll_gpu_node_save_cause(
            node,
            mca_coll_gpu_segment_create(&node->segment, mca_coll_gpu_board_bytes(node->board.size),
                                        &node->files[BOARD]));
    }
    for (int i = 0; i < FILES; ++i) {
        node->keys[i] = mca_coll_gpu_postbox_new_key();
    }
}

/* Resumable. A rank that has no socket will report that itself. */
static bool send_segments(mca_coll_gpu_node_t *node, ompi_communicator_t *comm)
{
    const int rank = node->board.rank, size = node->board.size;

    for (; node->sent < FILES * (size - 1) && OMPI_SUCCESS == node->own_rc; ++node->sent) {
        const mca_coll_gpu_address_t to = node->addresses[(rank + 1 + node->sent / FILES) % size];
        const int which = node->sent % FILES;

        if (node->files[which] >= 0 && '\0' != to.name[0]
            && !mca_coll_gpu_postbox_send(to, node->keys[which], node->files[which],
                                          &node->own_rc)) {
            return OMPI_SUCCESS != mca_coll_gpu_comm_error(comm);
        }
        mca_coll_gpu_node_save_cause(node, node->own_rc);
    }
    return true;
}

static void close_file(int file)
{
    if (file >= 0) {
        close(file);
    }
}

/* Takes what the others have sent, even if it is of no use now. */
static void attach(mca_coll_gpu_node_t *node)
{
    for (int rank = 0; rank < node->board.size; ++rank) {
        const progress_t *theirs =
            mca_coll_gpu_bootstrap_record(&node->bootstrap, node->ranks[rank]);
        const int process = mca_coll_gpu_postbox_take(node->addresses[rank], theirs->keys[PROCESS]);
        const int board =
            0 == rank ? mca_coll_gpu_postbox_take(node->addresses[rank], theirs->keys[BOARD]) : -1;

        if (MCA_COLL_GPU_NODE_READY == node->state && OMPI_SUCCESS == node->own_rc) {
            node->peers[rank] = mca_coll_gpu_peer_acquire(node->addresses[rank], process);
            node->own_rc = NULL == node->peers[rank]    ? OMPI_ERROR
                           : NULL == node->segment.base ? mca_coll_gpu_segment_attach(
                                 &node->segment, mca_coll_gpu_board_bytes(node->board.size), board)
                                                        : OMPI_SUCCESS;
            mca_coll_gpu_node_save_cause(node, node->own_rc);
        }
        if (0 == rank) {
            memcpy(&node->identity, &node->addresses[rank], sizeof(node->identity));
            node->identity = hash_in(hash_in(1, node->identity), theirs->keys[BOARD]);
        }
        close_file(process);
        close_file(board);
    }
    node->board.entries = node->segment.base;
}

static void check_failures(mca_coll_gpu_node_t *node, ompi_communicator_t *comm)
{
    for (int rank = 0; rank < ompi_comm_size(comm); ++rank) {
        const progress_t *theirs = mca_coll_gpu_bootstrap_record(&node->bootstrap, rank);

        if (theirs->failed) {
            node->state = MCA_COLL_GPU_NODE_NO_MEMORY;
            mca_coll_gpu_warn(MCA_COLL_GPU_WARN_SHARED_MEMORY,
                              rank == ompi_comm_rank(comm) ? node->cause : NULL);
            return;
        }
    }
}

static void begin_progress_round(mca_coll_gpu_node_t *node)
{
    progress_t *progress = begin_round(node, sizeof(*progress));

    if (NULL != progress) {
        progress->failed = OMPI_SUCCESS != node->own_rc;
        memcpy(progress->keys, node->keys, sizeof(progress->keys));
    }
}

static bool round_done(mca_coll_gpu_node_t *node)
{
    if (OMPI_SUCCESS != node->rc) {
        return true;
    }
    if (!mca_coll_gpu_bootstrap_allgather(&node->bootstrap)) {
        mca_coll_gpu_postbox_collect();
        return false;
    }
    node->rc = node->bootstrap.exchange.rc;
    return true;
}

static bool goes_on(const mca_coll_gpu_node_t *node)
{
    return OMPI_SUCCESS == node->rc && MCA_COLL_GPU_NODE_READY == node->state;
}

bool mca_coll_gpu_node_open(mca_coll_gpu_node_t *node, ompi_communicator_t *comm, int tag)
{
    RESUMABLE (node->at) {
        node->bootstrap.exchange = (mca_coll_gpu_exchange_t){.comm = comm, .tag = tag};
        node->files[PROCESS] = node->files[BOARD] = -1;
        introduce(node);
        AWAIT(round_done(node));
        if (goes_on(node)) {
            find_local_ranks(node, comm);
        }
        if (goes_on(node)) {
            create_segments(node);
            AWAIT(send_segments(node, comm));
            close_file(node->files[BOARD]);
            begin_progress_round(node);
            AWAIT(round_done(node));
        }
        if (goes_on(node)) {
            check_failures(node, comm);
            attach(node);
        }
        if (goes_on(node)) {
            begin_progress_round(node);
            AWAIT(round_done(node));
        }
        if (goes_on(node)) {
            check_failures(node, comm);
        }
        mca_coll_gpu_bootstrap_end(&node->bootstrap);
    }
    return DONE;
}

void mca_coll_gpu_node_close(mca_coll_gpu_node_t *node)
{
    for (int rank = 0; rank < node->board.size && NULL != node->peers[rank]; ++rank) {
        mca_coll_gpu_pool_release_peer(node->peers[rank]);
    }
    mca_coll_gpu_segment_detach(&node->segment);
    mca_coll_gpu_map_free(&node->map);
}

void mca_coll_gpu_node_warn(const mca_coll_gpu_node_t *node, mca_coll_gpu_warning_t warning,
                            uint64_t ranks, const char *cause)
{
    if (0 != ranks && OMPI_SUCCESS == node->board.error) {
        mca_coll_gpu_warn(warning, lowest(ranks) == node->board.rank ? cause : NULL);
    }
}
