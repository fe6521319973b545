#include "call/select.h"

#include <stdio.h>

/* A hand-over that takes a new launch, beside one by a flag. */
static const double RELAUNCHED_STEP = 10;

/* Microseconds beyond the launch: the hand-overs, and the slower of the links and the memory. */
static double cost_of(const mca_coll_gpu_row_t *row, const mca_coll_gpu_facts_t *facts)
{
    const mca_coll_gpu_params_t *params = &mca_coll_gpu_params;
    const mca_coll_gpu_topology_t *topology = facts->topology;
    const mca_coll_gpu_demand_t demand = row->demand(facts);
    const double links =
        demand.each_peer / topology->pair_rate + demand.on_rings / topology->ring_rate;
    const double memory = demand.in_memory * topology->sharers / (params->memory_bandwidth * 1000);
    const double latency =
        row->zero_copy ? params->ipc_latency
                       : demand.steps * params->step_latency * (facts->waits ? 1 : RELAUNCHED_STEP);

    return (topology->members > 1 ? latency : 0) + MAX(links, memory);
}

static bool may_map(const mca_coll_gpu_facts_t *facts)
{
    return 1 == facts->topology->members
           || (facts->topology->all_linked
               && (facts->bytes >= mca_coll_gpu_params.ipc_min_zcopy || !facts->waits));
}

/* Why a row cannot serve, or NULL. */
static const char *objection(int index, const mca_coll_gpu_facts_t *facts)
{
    const mca_coll_gpu_row_t *row = mca_coll_gpu_rows[index];

    if (MCA_COLL_GPU_AUTO != facts->forced && row->algorithm != facts->forced) {
        return "another is forced";
    }
    if (MCA_COLL_GPU_AUTO == facts->forced && row->reorders && facts->narrow) {
        return "would round at every step";
    }
    if (row->zero_copy && !may_map(facts)) {
        return facts->topology->all_linked ? "below ipc_min_zcopy" : "no peer access";
    }
    if (row->zero_copy && !facts->mapped) {
        return "buffers are not mapped";
    }
    if (MCA_COLL_GPU_AUTO == facts->forced && MCA_COLL_GPU_ONESHOT == row->algorithm
        && facts->bytes > mca_coll_gpu_params.oneshot_max) {
        return "above oneshot_max";
    }
    return NULL == row->serves || row->serves(facts) ? NULL : "does not fit";
}

static int cheapest(const mca_coll_gpu_facts_t *facts, bool may_reorder)
{
    double least = 0;
    int best = -1;

    for (int i = 0; i < MCA_COLL_GPU_ROWS; ++i) {
        const mca_coll_gpu_row_t *row = mca_coll_gpu_rows[i];

        if (row->pattern == facts->pattern && (may_reorder || !row->reorders)
            && NULL == objection(i, facts)) {
            const double cost = cost_of(row, facts);

            if (best < 0 || cost < least) {
                least = cost;
                best = i;
            }
        }
    }
    return best;
}

/* A rule was measured on blocking calls in mapped buffers. Elsewhere it settles only the order. */
static int follow_rule(const mca_coll_gpu_facts_t *facts)
{
    mca_coll_gpu_facts_t ruled = *facts;
    const bool as_measured = facts->waits && (facts->mapped || MCA_COLL_GPU_DIRECT != facts->tuned);

    if (MCA_COLL_GPU_RING == facts->tuned ? !facts->narrow : as_measured) {
        ruled.forced = facts->tuned;
    }
    return cheapest(&ruled, MCA_COLL_GPU_RING == ruled.forced);
}

/* The order of addition must not depend on what is mapped, or on whether the call blocks. So it is
 * settled as if the best case held. */
int mca_coll_gpu_select(const mca_coll_gpu_facts_t *facts)
{
    mca_coll_gpu_facts_t best_case = *facts;

    if (MCA_COLL_GPU_AUTO == facts->forced && MCA_COLL_GPU_AUTO != facts->tuned) {
        return follow_rule(facts);
    }
    best_case.mapped = true;
    best_case.waits = !facts->crowded;
    const int ideal = cheapest(&best_case, true);
    const bool holds = facts->waits == best_case.waits && NULL == objection(ideal, facts);

    return holds || mca_coll_gpu_rows[ideal]->reorders ? ideal : cheapest(facts, false);
}

void mca_coll_gpu_explain(const mca_coll_gpu_facts_t *facts, char *text, size_t size)
{
    size_t at = 0;

    text[0] = '\0';
    for (int i = 0; i < MCA_COLL_GPU_ROWS && at < size; ++i) {
        const mca_coll_gpu_row_t *row = mca_coll_gpu_rows[i];
        char cost[32];

        if (row->pattern == facts->pattern) {
            const char *why = objection(i, facts);

            snprintf(cost, sizeof(cost), "%.1f us", cost_of(row, facts));
            at += snprintf(text + at, size - at, "\n    %s (%s): %s",
                           mca_coll_gpu_algorithm_names[row->algorithm], row->form,
                           NULL != why ? why : cost);
        }
    }
}
