/*
 * Set-up gathers each rank's host id, and a node's ranks gather each other's contacts. They send
 * each other their shared memory, and attach to it. After each of those two steps, all ranks learn
 * from a summary whether any has failed, or has other parameters.
 *
 * Only the host ids and the map grow with the communicator: 15 bytes a rank at their peak.
 */
#include "node/node.h"

#include "base/fault_tolerance.h"
#include "base/numbers.h"
#include "base/params.h"
#include "base/resume.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    PROCESS,
    BOARD,
    FILES
};

/* The host name stands for the node, since Open MPI's own flag for a local peer is not the same on
 * all ranks in every launch. */
static void introduce(mca_coll_gpu_node_t *node, ompi_communicator_t *comm)
{
    mca_coll_gpu_contact_t *own = &node->own_contact;

    node->own_rc = mca_coll_gpu_node_save_cause(node, mca_coll_gpu_postbox_open(&own->address));
    own->host = mca_coll_gpu_host_id(ompi_process_info.nodename);
    for (int i = 0; i < FILES; ++i) {
        own->keys[i] = mca_coll_gpu_postbox_new_key();
    }
    node->contacts[0] = *own;
    if (NULL != (node->hosts = calloc(ompi_comm_size(comm), sizeof(*node->hosts)))) {
        node->hosts[0] = own->host;
    } else {
        node->rc = OMPI_ERR_OUT_OF_RESOURCE;
    }
}

/* Returns `done`, which says whether a round's messages have ended. Until then we empty our socket,
 * since a peer may be waiting for room in it. */
static bool round_done(mca_coll_gpu_node_t *node, bool done)
{
    if (done) {
        node->rc = node->bootstrap.exchange.rc;
    } else {
        mca_coll_gpu_postbox_collect();
    }
    return done;
}

static bool gather_contacts(mca_coll_gpu_node_t *node, mca_coll_gpu_subset_t subset)
{
    return round_done(node, mca_coll_gpu_bootstrap_allgather(
                                &node->bootstrap, subset, node->contacts, sizeof(*node->contacts)));
}

/* A communicator that may fit on one node gathers whole contacts at once, to save a round. */
static bool gather_hosts(mca_coll_gpu_node_t *node, ompi_communicator_t *comm)
{
    const mca_coll_gpu_subset_t all = {NULL, ompi_comm_size(comm), ompi_comm_rank(comm)};

    if (all.size > MCA_COLL_GPU_MAX_RANKS) {
        return round_done(node, mca_coll_gpu_bootstrap_allgather(&node->bootstrap, all, node->hosts,
                                                                 sizeof(*node->hosts)));
    }
    if (!gather_contacts(node, all)) {
        return false;
    }
    for (int rank = 0; rank < all.size; ++rank) {
        node->hosts[rank] = node->contacts[rank].host;
    }
    return true;
}

static void free_hosts(mca_coll_gpu_node_t *node)
{
    free(node->hosts);
    node->hosts = NULL;
}

static void find_local_ranks(mca_coll_gpu_node_t *node, ompi_communicator_t *comm)
{
    mca_coll_gpu_map_t *map = &node->map;
    const bool numbered = mca_coll_gpu_map_number_nodes(map, node->hosts, ompi_comm_size(comm));

    free_hosts(node);
    if (map->nodes > MCA_COLL_GPU_MAX_NODES) {
        node->state = MCA_COLL_GPU_NODE_ONE_OF_TOO_MANY;
        mca_coll_gpu_map_free(map);
    } else if (!numbered
               || !mca_coll_gpu_map_list_ranks(map, ompi_comm_size(comm), ompi_comm_rank(comm))) {
        node->rc = OMPI_ERR_OUT_OF_RESOURCE;
        mca_coll_gpu_map_free(map);
    } else if (map->most > MCA_COLL_GPU_MAX_RANKS) {
        node->state = MCA_COLL_GPU_NODE_TOO_FULL;
    } else {
        node->ranks = mca_coll_gpu_ranks_on(map, map->node);
        mca_coll_gpu_board_init(&node->board, comm, node->ranks,
                                mca_coll_gpu_size_of(map, map->node), map->local_rank);
    }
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
            node, mca_coll_gpu_peers_open(node->own_contact.address, &node->files[PROCESS]));
    }
    if (OMPI_SUCCESS == node->own_rc && 0 == rank) {
        node->own_rc = mca_coll_gpu_node_save_cause(
            node,
            mca_coll_gpu_segment_create(&node->segment, mca_coll_gpu_board_bytes(node->board.size),
                                        &node->files[BOARD]));
    }
}

/* Resumable. A rank that has no socket will report that itself. */
static bool send_segments(mca_coll_gpu_node_t *node, ompi_communicator_t *comm)
{
    const int rank = node->board.rank, size = node->board.size;

    for (; node->sent < FILES * (size - 1) && OMPI_SUCCESS == node->own_rc; ++node->sent) {
        const mca_coll_gpu_address_t to =
            node->contacts[(rank + 1 + node->sent / FILES) % size].address;
        const int which = node->sent % FILES;

        if (node->files[which] >= 0 && '\0' != to.name[0]
            && !mca_coll_gpu_postbox_send(to, node->own_contact.keys[which], node->files[which],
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
        const mca_coll_gpu_contact_t *theirs = &node->contacts[rank];
        const int process = mca_coll_gpu_postbox_take(theirs->address, theirs->keys[PROCESS]);
        const int board =
            0 == rank ? mca_coll_gpu_postbox_take(theirs->address, theirs->keys[BOARD]) : -1;

        if (MCA_COLL_GPU_NODE_READY == node->state && OMPI_SUCCESS == node->own_rc) {
            node->peers[rank] = mca_coll_gpu_peer_acquire(theirs->address, process);
            node->own_rc = NULL == node->peers[rank]    ? OMPI_ERROR
                           : NULL == node->segment.base ? mca_coll_gpu_segment_attach(
                                 &node->segment, mca_coll_gpu_board_bytes(node->board.size), board)
                                                        : OMPI_SUCCESS;
            mca_coll_gpu_node_save_cause(node, node->own_rc);
        }
        if (0 == rank) {
            memcpy(&node->identity, &theirs->address, sizeof(node->identity));
            node->identity = hash_in(hash_in(1, node->identity), theirs->keys[BOARD]);
        }
        close_file(process);
        close_file(board);
    }
    node->board.entries = node->segment.base;
}

static uint64_t hash_of_params(void)
{
    mca_coll_gpu_shared_params_t params;

    mca_coll_gpu_params_shared(&params);
    for (int i = 0; i < MCA_COLL_GPU_COUNT(params.value); ++i) {
        params.value[i] = 0 == params.value[i] ? 0 : params.value[i]; /* -0 has other bits */
    }
    return hash_of_bytes(&params, sizeof(params));
}

static void begin_summary(mca_coll_gpu_node_t *node, ompi_communicator_t *comm)
{
    node->summary = mca_coll_gpu_summary_of(ompi_comm_rank(comm), hash_of_params(),
                                            OMPI_SUCCESS != node->own_rc);
}

static bool summarise(mca_coll_gpu_node_t *node)
{
    return round_done(node, mca_coll_gpu_bootstrap_summarise(&node->bootstrap, &node->summary));
}

static void check_failures(mca_coll_gpu_node_t *node, ompi_communicator_t *comm)
{
    if (MCA_COLL_GPU_NO_RANK != node->summary.failed) {
        node->state = MCA_COLL_GPU_NODE_NO_MEMORY;
        mca_coll_gpu_warn(MCA_COLL_GPU_WARN_SHARED_MEMORY,
                          node->summary.failed == ompi_comm_rank(comm) ? node->cause : NULL);
    }
}

/* The first rank whose parameters differ from rank 0's sends them there. */
static void send_differing_params(mca_coll_gpu_node_t *node, ompi_communicator_t *comm)
{
    mca_coll_gpu_shared_params_t *params = &node->differing_params;

    if (node->summary.differing == ompi_comm_rank(comm)) {
        mca_coll_gpu_params_shared(params);
        mca_coll_gpu_send(&node->bootstrap.exchange, params, sizeof(*params), 0);
    } else if (0 == ompi_comm_rank(comm)) {
        mca_coll_gpu_receive(&node->bootstrap.exchange, params, sizeof(*params),
                             node->summary.differing);
    }
}

static void show_differing_params(const mca_coll_gpu_node_t *node, ompi_communicator_t *comm)
{
    mca_coll_gpu_shared_params_t own;

    if (OMPI_SUCCESS == node->rc && 0 == ompi_comm_rank(comm)) {
        mca_coll_gpu_params_shared(&own);
        mca_coll_gpu_params_agree(&own, &node->differing_params, comm, node->summary.differing);
    }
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
        introduce(node, comm);
        AWAIT(!goes_on(node) || gather_hosts(node, comm));
        if (goes_on(node)) {
            find_local_ranks(node, comm);
        }
        if (goes_on(node) && node->map.nodes > 1) {
            node->contacts[0] = node->own_contact;
            AWAIT(gather_contacts(
                node, (mca_coll_gpu_subset_t){node->ranks, node->board.size, node->board.rank}));
        }
        if (goes_on(node)) {
            create_segments(node);
            AWAIT(send_segments(node, comm));
            close_file(node->files[BOARD]);
        }
        begin_summary(node, comm);
        AWAIT(OMPI_SUCCESS != node->rc || summarise(node));
        if (goes_on(node)) {
            check_failures(node, comm);
            attach(node);
        }
        if (OMPI_SUCCESS == node->rc && MCA_COLL_GPU_NO_RANK != node->summary.differing) {
            send_differing_params(node, comm);
            AWAIT(round_done(node, mca_coll_gpu_exchanged(&node->bootstrap.exchange)));
            show_differing_params(node, comm);
            /* The error may end the job, so no rank returns it until rank 0 has explained it. */
            AWAIT(summarise(node));
            node->rc = MPI_ERR_ARG;
        }
        if (goes_on(node)) {
            begin_summary(node, comm);
            AWAIT(summarise(node));
        }
        if (goes_on(node)) {
            check_failures(node, comm);
        }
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
    free_hosts(node);
}

void mca_coll_gpu_node_warn(const mca_coll_gpu_node_t *node, mca_coll_gpu_warning_t warning,
                            uint64_t ranks, const char *cause)
{
    if (0 != ranks && OMPI_SUCCESS == node->board.error) {
        mca_coll_gpu_warn(warning, lowest(ranks) == node->board.rank ? cause : NULL);
    }
}
