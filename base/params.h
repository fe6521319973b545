/* The MCA parameters. Only the algorithms, `completion` and the sizes between nodes can change
 * after start-up, through MPI_T. */
#ifndef MCA_COLL_GPU_PARAMS_H
#define MCA_COLL_GPU_PARAMS_H

#include "base/compat.h"
#include "base/limits.h"
#include "base/rules.h"

enum {
    MCA_COLL_GPU_COMPLETE_AUTO,
    MCA_COLL_GPU_COMPLETE_FLAG,
    MCA_COLL_GPU_COMPLETE_STREAM,
};

enum {
    MCA_COLL_GPU_LAUNCH_AUTO,
    MCA_COLL_GPU_LAUNCH_GRAPH,
    MCA_COLL_GPU_LAUNCH_PLAIN,
};

enum {
    MCA_COLL_GPU_WAIT_FOR_DEFAULT_STREAM,
    MCA_COLL_GPU_WAIT_FOR_DEVICE,
    MCA_COLL_GPU_WAIT_FOR_NONE,
};

enum {
    MCA_COLL_GPU_DEFAULT_PRIORITY = 95,
    MCA_COLL_GPU_DETECT = 2, /* beside 0 and 1 */
};

/* The parameters that each collective has of its own. */
typedef struct {
    mca_coll_gpu_algorithm_t last_algorithm; /* it has those up to this one; AUTO if no choice */

    int algorithm;
    char *rule_text;
    mca_coll_gpu_rules_t rules;
} mca_coll_gpu_collective_params_t;

typedef struct {
    int priority;
    int verbose;
    bool report, profile, show_node;
    bool eager;
    int wait_for;
    double wait_notice; /* seconds */

    bool share_device;
    size_t ipc_min_zcopy;
    size_t ipc_cache_size;
    bool ipc_cache_size_is_set; /* by the user */
    size_t host_max;
    size_t oneshot_max;
    size_t chunk_size;
    int max_blocks, stream_blocks;
    bool progress_thread;
    size_t net_whole_max, net_short_max, net_chunk_size; /* read by mca_coll_gpu_net_sizes */
    size_t net_short_room; /* net_short_max at start-up, which the staging memory has room for */
    int net_device_buffers;
    size_t bar_read_max;
    double ipc_latency, step_latency;                        /* microseconds */
    double memory_bandwidth, link_bandwidth, pcie_bandwidth; /* GB/s */
    int launch;
    int completion;
    char *sysfs_root;
} mca_coll_gpu_params_t;

extern mca_coll_gpu_params_t mca_coll_gpu_params;

typedef struct {
    size_t whole_max, short_max, chunk_size;
} mca_coll_gpu_net_sizes_t;

/* The present values of the parameters net_*, brought into their ranges. MPI_T lets a program write
 * any value. */
mca_coll_gpu_net_sizes_t mca_coll_gpu_net_sizes(void);

void mca_coll_gpu_params_register(const mca_base_component_t *component);

/* After the above: registers NAME_algorithm and NAME_rules, if the collective has a choice. */
void mca_coll_gpu_params_register_collective(const mca_base_component_t *component,
                                             const char *name, const char *mpi_name,
                                             mca_coll_gpu_collective_params_t *params);

/* Lets other ranks look up our rules, to show them if theirs differ. */
void mca_coll_gpu_params_publish(void);

/* Ends the job if a value is bad. */
void mca_coll_gpu_params_check(void);

enum {
    MCA_COLL_GPU_MAX_PARAMS = 40 + 2 * MCA_COLL_GPU_MAX_COLLECTIVES
};

/* The values that all ranks must share, in a form that can be sent. */
typedef struct {
    double value[MCA_COLL_GPU_MAX_PARAMS];
} mca_coll_gpu_shared_params_t;

void mca_coll_gpu_params_shared(mca_coll_gpu_shared_params_t *params);

/* Returns whether another rank has the same values as rank 0. If not, rank 0 tells the user. */
bool mca_coll_gpu_params_agree(const mca_coll_gpu_shared_params_t *first,
                               const mca_coll_gpu_shared_params_t *other, ompi_communicator_t *comm,
                               int other_rank);

#endif
