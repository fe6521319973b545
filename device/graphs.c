#include "device/graphs.h"

#include "device/resident.h"
#include "device/runtime.h"
#include "kernels/kernels.h"

#include <stdlib.h>
#include <string.h>

enum {
    GRAPHS = 8 /* of a kernel: the different calls that a program's loop can repeat at full speed */
};

typedef struct {
    hipGraphExec_t executable;
    uint64_t last_use;
    mca_coll_gpu_launch_t launch; /* that it performs */
} graph_t;

struct mca_coll_gpu_graphs_t {
    mca_coll_gpu_graphs_t *next;
    const void *kernel;
    bool given_up;
    int made;
    hipGraph_t pattern; /* kept, because its node names that of each graph */
    hipGraphNode_t node;
    uint64_t uses;
    graph_t graphs[GRAPHS];
};

static hipKernelNodeParams node_of(const mca_coll_gpu_launch_t *launch, void **args)
{
    *args = (void *) &launch->args;
    return (hipKernelNodeParams){.func = (void *) launch->kernel,
                                 .gridDim = {launch->blocks, 1, 1},
                                 .blockDim = {launch->threads, 1, 1},
                                 .kernelParams = args};
}

/* Makes what is still missing. */
static int instantiate(mca_coll_gpu_graphs_t *set, const mca_coll_gpu_launch_t *launch)
{
    const char *doing = "creating a graph";
    void *args;
    const hipKernelNodeParams parameters = node_of(launch, &args);
    hipGraph_t pattern;
    hipGraphNode_t node;

    if (NULL == set->pattern) {
        MCA_COLL_GPU_TRY(hipGraphCreate(&pattern, 0), doing);
        set->pattern = pattern;
        mca_coll_gpu_count_own_graph(false);
    }
    if (NULL == set->node) {
        MCA_COLL_GPU_TRY(hipGraphAddKernelNode(&node, set->pattern, NULL, 0, &parameters), doing);
        set->node = node;
    }
    for (; set->made < GRAPHS; ++set->made) {
        MCA_COLL_GPU_TRY(
            hipGraphInstantiateWithFlags(&set->graphs[set->made].executable, set->pattern, 0),
            doing);
        mca_coll_gpu_count_own_graph(true);
    }
    return OMPI_SUCCESS;
}

static bool holds(const graph_t *graph, const mca_coll_gpu_launch_t *launch)
{
    return launch->bytes == graph->launch.bytes && launch->blocks == graph->launch.blocks
           && launch->threads == graph->launch.threads
           && 0 == memcmp(&launch->args, &graph->launch.args, launch->bytes);
}

static int replay(mca_coll_gpu_graphs_t *set, graph_t *graph, hipStream_t stream)
{
    graph->last_use = ++set->uses;
    return mca_coll_gpu_checked(hipGraphLaunch(graph->executable, stream), "launching a graph");
}

/* A change affects only a graph's later launches. */
static int launch_in(mca_coll_gpu_graphs_t *set, const mca_coll_gpu_launch_t *launch,
                     hipStream_t stream)
{
    graph_t *oldest = set->graphs;

    for (graph_t *graph = set->graphs; graph < set->graphs + GRAPHS; ++graph) {
        if (holds(graph, launch)) {
            return replay(set, graph, stream);
        }
        oldest = graph->last_use < oldest->last_use ? graph : oldest;
    }
    void *args;
    const hipKernelNodeParams node = node_of(launch, &args);

    MCA_COLL_GPU_TRY(hipGraphExecKernelNodeSetParams(oldest->executable, set->node, &node),
                     "changing a graph");
    memcpy(&oldest->launch, launch, offsetof(mca_coll_gpu_launch_t, args) + launch->bytes);
    return replay(set, oldest, stream);
}

/* NULL if there is no memory. */
static mca_coll_gpu_graphs_t *set_for(mca_coll_gpu_graphs_t **link, const void *kernel)
{
    while (NULL != *link && kernel != (*link)->kernel) {
        link = &(*link)->next;
    }
    if (NULL == *link && NULL != (*link = calloc(1, sizeof(**link)))) {
        (*link)->kernel = kernel;
    }
    return *link;
}

/* A failure is the graph's fault only if the launch call then works. */
int mca_coll_gpu_graphs_launch(mca_coll_gpu_graphs_t **graphs, mca_coll_gpu_stream_t stream,
                               const mca_coll_gpu_launch_t *launch)
{
    mca_coll_gpu_graphs_t *set = set_for(graphs, launch->kernel);
    const bool tries = NULL != set && !set->given_up;

    if (tries && (GRAPHS == set->made || OMPI_SUCCESS == instantiate(set, launch))
        && OMPI_SUCCESS == launch_in(set, launch, stream.handle)) {
        return OMPI_SUCCESS;
    }
    const int rc = mca_coll_gpu_queue_kernel(stream, launch->kernel, &launch->args, launch->blocks,
                                             launch->threads);
    if (tries && OMPI_SUCCESS == rc) {
        set->given_up = true;
        mca_coll_gpu_warn(MCA_COLL_GPU_WARN_GRAPHS, mca_coll_gpu_cause());
    }
    return rc;
}

static void destroy(const mca_coll_gpu_graphs_t *set)
{
    const char *doing = "destroying a graph";

    for (int i = 0; i < set->made; ++i) {
        mca_coll_gpu_checked(hipGraphExecDestroy(set->graphs[i].executable), doing);
    }
    if (NULL != set->pattern) {
        mca_coll_gpu_checked(hipGraphDestroy(set->pattern), doing);
    }
}

void mca_coll_gpu_graphs_close(mca_coll_gpu_graphs_t *graphs, bool alive)
{
    for (mca_coll_gpu_graphs_t *set; NULL != (set = graphs); free(set)) {
        graphs = set->next;
        if (alive) {
            destroy(set);
        }
    }
}
