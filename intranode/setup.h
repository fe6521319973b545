/* What the ranks of a node have set up for one channel, and keep from call to call. */
#ifndef MCA_COLL_GPU_INTRANODE_SETUP_H
#define MCA_COLL_GPU_INTRANODE_SETUP_H

#include "device/backoff.h"
#include "node/mappings.h"
#include "node/workspace.h"

typedef struct {
    mca_coll_gpu_node_t node;
    mca_coll_gpu_backoff_t
        other_gpu; /* calls that must be on another GPU before the teams follow */

    /* The teams and mappings hold for these generations of the ranks' pools. */
    uint32_t generations[MCA_COLL_GPU_MAX_RANKS];
    mca_coll_gpu_team_t by_gpu, by_rank;
    mca_coll_gpu_mappings_t mappings;
    mca_coll_gpu_workspace_setup_t for_stream; /* of a bound communicator */

    bool self_test_failed; /* ever: links that lose one write cannot be trusted with any variant */
    mca_coll_gpu_backoff_t after_late_test;
} mca_coll_gpu_setup_t;

#endif
