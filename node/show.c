#include "node/show.h"

#include "base/numbers.h"
#include "net/transport.h"

#include <stdio.h>
#include <stdlib.h>

static void show_links(FILE *to, const mca_coll_gpu_team_t *team, const mca_coll_gpu_node_t *node,
                       int rank)
{
    static const char *const kinds[] = {"host", "pcie", "routed", "fabric", "switch", "same"};

    for (int other = 0; other < team->ranks; ++other) {
        const mca_coll_gpu_link_t link = node->board.entries[rank].links[other];
        const bool counted =
            MCA_COLL_GPU_LINK_FABRIC == link.kind || MCA_COLL_GPU_LINK_SWITCH == link.kind;

        fprintf(to, " %s", other == rank ? "-" : kinds[link.kind]);
        if (other != rank && counted) {
            fprintf(to, "*%d", link.count);
        }
    }
}

static void show_rank(FILE *to, const mca_coll_gpu_team_t *team, const mca_coll_gpu_node_t *node,
                      int rank)
{
    const mca_coll_gpu_pool_info_t *pool = mca_coll_gpu_pool_info_of(node, rank);

    fprintf(to, "coll/gpu:   rank %d: GPU %.16s, %s; ", node->ranks[rank], pool->gpu_info.name.bus,
            pool->has_staging ? "IPC works" : "no IPC");
    if (has(team->followers, rank)) {
        fprintf(to, "rank %d launches for it",
                node->ranks[mca_coll_gpu_leader(team, team->member_of[rank])]);
    } else {
        fputs("links:", to);
        show_links(to, team, node, rank);
    }
    fputc('\n', to);
}

void mca_coll_gpu_show_node(const mca_coll_gpu_team_t *team, const mca_coll_gpu_node_t *node)
{
    static atomic_flag shown = ATOMIC_FLAG_INIT;
    char *text = NULL;
    size_t length;
    FILE *to = atomic_flag_test_and_set(&shown) ? NULL : open_memstream(&text, &length);

    if (NULL == to) {
        return;
    }
    fprintf(to,
            "coll/gpu: node %s has %d ranks on %d GPUs; %s peer access; large BAR: %s; pml/%s gets "
            "%s\n",
            ompi_process_info.nodename, team->ranks, team->topology.gpus,
            team->topology.all_linked ? "all pairs have" : "some pairs have no",
            mca_coll_gpu_cpu_can_read(&node->pool->program) ? "yes" : "no", mca_coll_gpu_pml_name(),
            mca_coll_gpu_pml_takes_device_memory() ? "device pointers" : "pinned memory");
    for (int rank = 0; rank < team->ranks; ++rank) {
        show_rank(to, team, node, rank);
    }
    fclose(to);
    fputs(text, stderr);
    free(text);
}
