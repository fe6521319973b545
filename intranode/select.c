#include "intranode/select.h"

#include <stdio.h>

/* How much longer a step takes if the kernel stops and is launched again, instead of waiting. */
static const double RELAUNCHED_STEP = 10;

/* Microseconds beyond the launch: the latency of the steps, and the slower of the links and the
 * memory. */
static double cost_of(const mca_coll_gpu_variant_t *variant, const mca_coll_gpu_facts_t *facts)
{
    const mca_coll_gpu_params_t *params = &mca_coll_gpu_params;
    const mca_coll_gpu_topology_t *topology = facts->topology;
    const mca_coll_gpu_traffic_t traffic = variant->traffic(facts);
    const double links =
        traffic.each_peer / topology->pair_rate + traffic.on_rings / topology->ring_rate;
    const double memory = traffic.in_memory * topology->sharers / (params->memory_bandwidth * 1000);
    const double latency = variant->zero_copy ? params->ipc_latency
                                              : traffic.steps * params->step_latency
                                                    * (facts->waits ? 1 : RELAUNCHED_STEP);

    return (topology->members > 1 ? latency : 0) + MAX(links, memory);
}

/* Short messages are staged for the sake of the in-word kernel, unless a rule says otherwise. An
 * all-to-all has no such kernel. */
static bool may_map(const mca_coll_gpu_facts_t *facts)
{
    return 1 == facts->topology->members
           || (facts->topology->all_linked
               && (facts->bytes >= mca_coll_gpu_params.ipc_min_zcopy || !facts->waits
                   || MCA_COLL_GPU_DIRECT == facts->tuned
                   || MCA_COLL_GPU_PATTERN_ALLTOALL == facts->pattern));
}

/* Why a variant cannot serve, or NULL. */
static const char *why_unfit(int index, const mca_coll_gpu_facts_t *facts)
{
    const mca_coll_gpu_variant_t *variant = mca_coll_gpu_variants[index];

    if (MCA_COLL_GPU_AUTO != facts->forced && variant->algorithm != facts->forced) {
        return "another is forced";
    }
    if (MCA_COLL_GPU_AUTO == facts->forced && variant->reorders && facts->half_precision) {
        return "would round at every step";
    }
    if (variant->zero_copy && !facts->topology->coherent) {
        return "PCIe is not coherent";
    }
    if (variant->zero_copy && !may_map(facts)) {
        return facts->topology->all_linked ? "below ipc_min_zcopy" : "no peer access";
    }
    if (variant->zero_copy && !facts->mapped) {
        return "buffers are not mapped";
    }
    if (MCA_COLL_GPU_AUTO == facts->forced && MCA_COLL_GPU_ONESHOT == variant->algorithm
        && facts->bytes > mca_coll_gpu_params.oneshot_max) {
        return "above oneshot_max";
    }
    return NULL == variant->serves || variant->serves(facts) ? NULL : "does not fit";
}

static int cheapest(const mca_coll_gpu_facts_t *facts, bool may_reorder)
{
    double least = 0;
    int best = -1;

    for (int i = 0; i < MCA_COLL_GPU_VARIANTS; ++i) {
        const mca_coll_gpu_variant_t *variant = mca_coll_gpu_variants[i];

        if (variant->pattern == facts->pattern && (may_reorder || !variant->reorders)
            && NULL == why_unfit(i, facts)) {
            const double cost = cost_of(variant, facts);

            if (best < 0 || cost < least) {
                least = cost;
                best = i;
            }
        }
    }
    return best;
}

/* A rule was measured on blocking calls in mapped buffers. For other calls it decides only the
 * order of addition. */
static int follow_rule(const mca_coll_gpu_facts_t *facts)
{
    mca_coll_gpu_facts_t ruled = *facts;
    const bool as_measured = facts->waits && (facts->mapped || MCA_COLL_GPU_DIRECT != facts->tuned);

    if (MCA_COLL_GPU_RING == facts->tuned ? !facts->half_precision : as_measured) {
        ruled.forced = facts->tuned;
    }
    return cheapest(&ruled, MCA_COLL_GPU_RING == ruled.forced);
}

/* The order of addition must not depend on what is mapped, or on whether the call blocks. So
 * whether to use a variant that reorders is decided as if all were mapped, the ranks of a GPU
 * shared a launch, and the call blocked. */
int mca_coll_gpu_select(const mca_coll_gpu_facts_t *facts)
{
    mca_coll_gpu_facts_t best_case = *facts;

    if (MCA_COLL_GPU_AUTO == facts->forced && MCA_COLL_GPU_AUTO != facts->tuned) {
        return follow_rule(facts);
    }
    best_case.mapped = true;
    best_case.waits = true;
    best_case.topology = NULL != facts->by_gpu ? facts->by_gpu : facts->topology;
    const int ideal = cheapest(&best_case, true);
    if (ideal < 0) {
        return ideal;
    }
    const bool holds = facts->waits && NULL == why_unfit(ideal, facts);

    return holds || mca_coll_gpu_variants[ideal]->reorders ? ideal : cheapest(facts, false);
}

char *mca_coll_gpu_explain(const mca_coll_gpu_facts_t *facts)
{
    char *text = NULL;
    size_t length;
    FILE *to = open_memstream(&text, &length);

    if (NULL == to) {
        return NULL;
    }
    for (int i = 0; i < MCA_COLL_GPU_VARIANTS; ++i) {
        const mca_coll_gpu_variant_t *variant = mca_coll_gpu_variants[i];

        if (variant->pattern == facts->pattern) {
            const char *why = why_unfit(i, facts);

            fprintf(to, "\n    %s (%s): ", mca_coll_gpu_algorithm_names[variant->algorithm],
                    variant->name);
            if (NULL != why) {
                fputs(why, to);
            } else {
                fprintf(to, "%.1f us", cost_of(variant, facts));
            }
        }
    }
    fclose(to);
    return text;
}
