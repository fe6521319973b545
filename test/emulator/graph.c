/*
 * Graphs of one kernel node, or of captured work.
 */
#include "grid.h"
#include "queue.h"

/* A graph, or an executable made from one. */
struct graph {
    struct graph *next;
    int gpu;
    const struct graph *origin; /* stands for the node; NULL while there is none */
    struct emu_captured *captured;
    hipKernelNodeParams node;
    _Alignas(16) char argument[EMU_MAX_ARGUMENT];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct graph *graphs;

static struct graph *create(const struct graph *like)
{
    struct graph *graph = emu_new(sizeof(*graph));
    *graph = *like;
    for (struct emu_captured **link = &graph->captured; NULL != *link; link = &(*link)->next) {
        const size_t size = sizeof(**link) + (*link)->size;
        *link = memcpy(emu_new(size), *link, size);
    }
    pthread_mutex_lock(&lock);
    graph->next = graphs;
    graphs = graph;
    pthread_mutex_unlock(&lock);
    return graph;
}

/* A real runtime may crash on a handle that is gone. */
static struct graph *find(const void *handle)
{
    pthread_mutex_lock(&lock);
    struct graph *graph = graphs;
    while (NULL != graph && handle != graph) {
        graph = graph->next;
    }
    pthread_mutex_unlock(&lock);
    if (NULL == graph) {
        EMU_ABORT("%p is no graph, or it was destroyed or its device reset", handle);
    }
    return graph;
}

static void destroy_matching(const struct graph *graph, int gpu)
{
    pthread_mutex_lock(&lock);
    for (struct graph **link = &graphs, *each; NULL != (each = *link);) {
        if (each == graph || each->gpu == gpu) {
            *link = each->next;
            emu_free_captured(each->captured);
            free(each);
        } else {
            link = &each->next;
        }
    }
    pthread_mutex_unlock(&lock);
}

void emu_destroy_graphs(int gpu)
{
    destroy_matching(NULL, gpu);
}

hipGraph_t emu_graph_of(struct emu_captured *work)
{
    struct graph *graph = create(&(struct graph){.gpu = emu_current_gpu()});
    graph->captured = work;
    return (hipGraph_t) graph;
}

static hipError_t set_node(struct graph *graph, const hipKernelNodeParams *node)
{
    EMU_REQUIRE(NULL != node && graph->gpu == emu_current_gpu(), hipErrorInvalidValue);
    EMU_TRY(emu_check_launch(node));
    graph->node = *node;
    memcpy(graph->argument, node->kernelParams[0],
           ((const struct emu_kernel *) node->func)->argument_size);
    return hipSuccess;
}

hipError_t hipGraphCreate(hipGraph_t *pGraph, unsigned int flags)
{
    EMU_ENTER();
    EMU_REQUIRE(NULL != pGraph && 0 == flags, hipErrorInvalidValue);
    *pGraph = (hipGraph_t) create(&(struct graph){.gpu = emu_current_gpu()});
    return hipSuccess;
}

hipError_t hipGraphAddKernelNode(hipGraphNode_t *pGraphNode, hipGraph_t graph,
                                 const hipGraphNode_t *pDependencies, size_t numDependencies,
                                 const hipKernelNodeParams *pNodeParams)
{
    EMU_ENTER();
    struct graph *found = find(graph);
    EMU_REQUIRE(NULL != pGraphNode, hipErrorInvalidValue);
    EMU_REQUIRE(NULL == found->origin && NULL == pDependencies && 0 == numDependencies,
                hipErrorNotSupported);
    EMU_TRY(set_node(found, pNodeParams));
    found->origin = found;
    *pGraphNode = (hipGraphNode_t) found;
    return hipSuccess;
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t *pGraphExec, hipGraph_t graph,
                                        unsigned long long flags)
{
    EMU_ENTER();
    EMU_REQUIRE(NULL != pGraphExec, hipErrorInvalidValue);
    EMU_REQUIRE(0 == flags, hipErrorNotSupported);
    *pGraphExec = (hipGraphExec_t) create(find(graph));
    return hipSuccess;
}

hipError_t hipGraphExecKernelNodeSetParams(hipGraphExec_t hGraphExec, hipGraphNode_t node,
                                           const hipKernelNodeParams *pNodeParams)
{
    EMU_ENTER();
    EMU_REQUIRE(find(hGraphExec)->origin == find(node), hipErrorInvalidValue);
    return set_node(find(hGraphExec), pNodeParams);
}

hipError_t hipGraphLaunch(hipGraphExec_t graphExec, hipStream_t stream)
{
    EMU_ENTER();
    struct graph *graph = find(graphExec);
    hipKernelNodeParams node = graph->node;
    node.kernelParams = (void *[]){graph->argument};
    EMU_REQUIRE(graph->gpu == emu_current_gpu(), hipErrorInvalidValue);
    if (NULL != graph->origin) {
        return emu_launch(&node, stream);
    }
    EMU_TRY(emu_resolve(&stream));
    for (const struct emu_captured *each = graph->captured; NULL != each; each = each->next) {
        emu_submit(stream, each->work, each->argument, each->size);
    }
    return hipSuccess;
}

hipError_t hipGraphExecDestroy(hipGraphExec_t graphExec)
{
    EMU_ENTER();
    destroy_matching(find(graphExec), -1);
    return hipSuccess;
}

hipError_t hipGraphDestroy(hipGraph_t graph)
{
    EMU_ENTER();
    destroy_matching(find(graph), -1);
    return hipSuccess;
}
