/*
 * Set-up takes three allgathers: of each rank's host and parameters; of the ids of the shared
 * memory segments; and of whether each rank could attach to those.
 */
#include "node/node.h"

#include "base/numbers.h"
#include "base/params.h"
#include "base/resume.h"
#include "net/staging.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    uint64_t host;
    mca_coll_gpu_shared_params_t params;
} introduction_t;

typedef struct {
    bool failed;
    mca_coll_gpu_segment_id_t process, board;
} segment_ids_t;

/* Open MPI's own flag for a local peer is not the same on all ranks in every launch. */
static uint64_t this_host(void)
{
    uint64_t hash = 1;

    for (const char *c = ompi_process_info.nodename; '\0' != *c; ++c) {
        hash = hash_in(hash, (unsigned char) *c);
    }
    return hash;
}

static bool introduce(mca_coll_gpu_node_t *node)
{
    introduction_t *introduction =
        mca_coll_gpu_bootstrap_begin(&node->bootstrap, sizeof(*introduction));

    if (NULL != introduction) {
        introduction->host = this_host();
        mca_coll_gpu_params_shared(&introduction->params);
    }
    return NULL != introduction;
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
        if (!mca_coll_gpu_params_agree(&first->params, 0, &introduction->params, rank,
                                       0 == ompi_comm_rank(comm))) {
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
        mca_coll_gpu_board_init(&node->board, NULL, mca_coll_gpu_size_of(map, map->node),
                                map->local_rank);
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

static bool create_segments(mca_coll_gpu_node_t *node)
{
    segment_ids_t *ids = mca_coll_gpu_bootstrap_begin(&node->bootstrap, sizeof(*ids));

    if (NULL == ids) {
        return false;
    }
    int rc = mca_coll_gpu_peers_open();
    if (OMPI_SUCCESS == rc) {
        ids->process = mca_coll_gpu_self->segment_id;
    }
    if (OMPI_SUCCESS == rc && 0 == node->board.rank) {
        rc = mca_coll_gpu_segment_create(
            &node->segment, node->board.size * sizeof(mca_coll_gpu_board_entry_t), &ids->board);
    }
    ids->failed = OMPI_SUCCESS != mca_coll_gpu_node_save_cause(node, rc);
    return true;
}

static bool attach(mca_coll_gpu_node_t *node)
{
    const segment_ids_t *first = mca_coll_gpu_bootstrap_record(&node->bootstrap, node->ranks[0]);
    bool attached = 0 == node->board.rank
                    || OMPI_SUCCESS == mca_coll_gpu_segment_attach(&node->segment, &first->board);

    for (int rank = 0; attached && rank < node->board.size; ++rank) {
        const segment_ids_t *ids =
            mca_coll_gpu_bootstrap_record(&node->bootstrap, node->ranks[rank]);

        node->peers[rank] = mca_coll_gpu_peer_find(&ids->process);
        attached = NULL != node->peers[rank];
    }
    node->board.entries = node->segment.base;
    for (size_t i = 0; i < sizeof(first->board); ++i) {
        node->identity = hash_in(node->identity, ((const unsigned char *) &first->board)[i]);
    }

    bool *record = mca_coll_gpu_bootstrap_begin(&node->bootstrap, sizeof(*record));
    if (NULL != record) {
        *record = OMPI_SUCCESS
                  != mca_coll_gpu_node_save_cause(node, attached ? OMPI_SUCCESS : OMPI_ERROR);
    }
    return NULL != record;
}

/* The records of the last two rounds begin with whether their rank failed. */
static void check_failures(mca_coll_gpu_node_t *node, ompi_communicator_t *comm)
{
    for (int rank = 0; rank < ompi_comm_size(comm); ++rank) {
        if (*(const bool *) mca_coll_gpu_bootstrap_record(&node->bootstrap, rank)) {
            node->state = MCA_COLL_GPU_NODE_NO_MEMORY;
            mca_coll_gpu_warn(MCA_COLL_GPU_WARN_SHARED_MEMORY,
                              rank == ompi_comm_rank(comm) ? node->cause : NULL);
            return;
        }
    }
}

static const struct {
    bool (*write)(mca_coll_gpu_node_t *node);
    void (*read)(mca_coll_gpu_node_t *node, ompi_communicator_t *comm);
} rounds[] = {
    {introduce, find_local_ranks}, {create_segments, check_failures}, {attach, check_failures}};

bool mca_coll_gpu_node_open(mca_coll_gpu_node_t *node, ompi_communicator_t *comm, int tag)
{
    RESUMABLE (node->at) {
        node->bootstrap.exchange = (mca_coll_gpu_exchange_t){.comm = comm, .tag = tag};
        for (node->round = 0; node->round < MCA_COLL_GPU_COUNT(rounds) && OMPI_SUCCESS == node->rc
                              && MCA_COLL_GPU_NODE_READY == node->state;
             ++node->round) {
            if (!rounds[node->round].write(node)) {
                node->rc = OMPI_ERR_OUT_OF_RESOURCE;
                break;
            }
            AWAIT(mca_coll_gpu_bootstrap_allgather(&node->bootstrap));
            if (OMPI_SUCCESS == (node->rc = node->bootstrap.exchange.rc)) {
                rounds[node->round].read(node, comm);
            }
        }
        mca_coll_gpu_bootstrap_end(&node->bootstrap);
        if (0 == node->board.rank) {
            mca_coll_gpu_segment_unlink(&node->segment);
        }
    }
    return DONE;
}

void mca_coll_gpu_node_close(mca_coll_gpu_node_t *node)
{
    mca_coll_gpu_segment_detach(&node->segment);
    mca_coll_gpu_map_free(&node->map);
}

void mca_coll_gpu_node_warn(const mca_coll_gpu_node_t *node, mca_coll_gpu_warning_t warning,
                            uint64_t ranks, const char *cause)
{
    if (0 != ranks) {
        mca_coll_gpu_warn(warning, lowest(ranks) == node->board.rank ? cause : NULL);
    }
}
