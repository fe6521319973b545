/* The MCA parameters. Only the algorithms and `completion` can change after start-up, through
 * MPI_T. */
#ifndef MCA_COLL_GPU_PARAMS_H
#define MCA_COLL_GPU_PARAMS_H

#include "base/collectives.h"
#include "base/compat.h"
#include "base/rules.h"

/* Users may give an algorithm by its number, so these keep their values. */
typedef enum {
    MCA_COLL_GPU_AUTO,
    MCA_COLL_GPU_ONESHOT,
    MCA_COLL_GPU_DIRECT,
    MCA_COLL_GPU_HOST,
    MCA_COLL_GPU_RING,
    MCA_COLL_GPU_BCAST,
    MCA_COLL_GPU_BELOW, /* the next component; not a value of a parameter */
    MCA_COLL_GPU_ALGORITHMS,
} mca_coll_gpu_algorithm_t;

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
    MCA_COLL_GPU_DETECT = 2 /* beside 0 and 1 */
};

enum {
    MCA_COLL_GPU_TUNED = MCA_COLL_GPU_ALLGATHERV + 1 /* the collectives that have rules */
};

typedef struct {
    int priority;
    int verbose;
    bool report, profile, show_node;
    bool eager;
    double wait_notice; /* seconds */
    int algorithm[MCA_COLL_GPU_COLLECTIVES];
    char *rule_texts[MCA_COLL_GPU_TUNED];
    mca_coll_gpu_rules_t rules[MCA_COLL_GPU_TUNED];
    bool share_device;
    size_t ipc_min_zcopy;
    size_t ipc_cache_size;
    size_t oneshot_max;
    size_t chunk_size;
    int max_blocks;
    size_t net_whole_max;
    size_t net_short_max;
    size_t net_chunk_size;
    int net_device_buffers;
    size_t bar_read_max;
    double ipc_latency, step_latency;                        /* microseconds */
    double memory_bandwidth, link_bandwidth, pcie_bandwidth; /* GB/s */
    int launch;
    int completion;
    char *sysfs_root;
} mca_coll_gpu_params_t;

extern mca_coll_gpu_params_t mca_coll_gpu_params;
extern const char *const mca_coll_gpu_algorithm_names[MCA_COLL_GPU_ALGORITHMS];

void mca_coll_gpu_params_register(const mca_base_component_t *component);

/* Ends the job if a value is bad. */
void mca_coll_gpu_params_check(void);

/* The values that all ranks must share, in a form that can be sent. */
typedef struct {
    double value[40];
} mca_coll_gpu_shared_params_t;

void mca_coll_gpu_params_shared(mca_coll_gpu_shared_params_t *params);

/* Returns whether two ranks' terms are the same, and if not tells the user if `speak`. */
bool mca_coll_gpu_params_agree(const mca_coll_gpu_shared_params_t *a, int rank_a,
                               const mca_coll_gpu_shared_params_t *b, int rank_b, bool speak);

#endif
