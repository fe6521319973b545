#include "dispatch/totals.h"

#include "opal/mca/base/mca_base_pvar.h"

#include <stdio.h>

atomic_int mca_coll_gpu_total_handles;

static mca_coll_gpu_total_t totals[MCA_COLL_GPU_MAX_COLLECTIVES];

mca_coll_gpu_total_t *mca_coll_gpu_total_of(const mca_coll_gpu_collective_t *collective)
{
    return &totals[collective->index];
}

static int count_handles(mca_base_pvar_t *variable, mca_base_pvar_event_t event, void *object,
                         int *values)
{
    (void) variable;
    (void) object;
    if (MCA_BASE_PVAR_HANDLE_BIND == event) {
        *values = 1;
        ++mca_coll_gpu_total_handles;
    } else if (MCA_BASE_PVAR_HANDLE_UNBIND == event) {
        --mca_coll_gpu_total_handles;
    }
    return OMPI_SUCCESS;
}

static int read_seconds(const mca_base_pvar_t *variable, void *value, void *object)
{
    (void) object;
    *(double *) value = (double) atomic_load((atomic_ullong *) variable->ctx) * 1e-9;
    return OMPI_SUCCESS;
}

static void register_total(const mca_base_component_t *component,
                           const mca_coll_gpu_collective_t *collective, const char *suffix,
                           const char *unit, int class, atomic_ullong *total)
{
    const bool is_timer = MCA_BASE_PVAR_CLASS_TIMER == class;
    char name[64], help[96];

    snprintf(name, sizeof(name), "%s_%s", collective->entry_points[MCA_COLL_GPU_BLOCKING].name,
             suffix);
    snprintf(help, sizeof(help), "%s of %s on this rank, in all its forms", unit,
             collective->mpi_name);
    mca_base_component_pvar_register(
        component, name, help, OPAL_INFO_LVL_4, class,
        is_timer ? MCA_BASE_VAR_TYPE_DOUBLE : MCA_BASE_VAR_TYPE_UNSIGNED_LONG_LONG, NULL,
        MCA_BASE_VAR_BIND_NO_OBJECT, MCA_BASE_PVAR_FLAG_READONLY | MCA_BASE_PVAR_FLAG_CONTINUOUS,
        is_timer ? read_seconds : NULL, NULL, count_handles, (void *) total);
}

void mca_coll_gpu_totals_register(const mca_base_component_t *component)
{
    for (int i = 0; i < mca_coll_gpu_collective_count; ++i) {
        const mca_coll_gpu_collective_t *collective = mca_coll_gpu_collectives[i];

        register_total(component, collective, "calls", "Calls", MCA_BASE_PVAR_CLASS_COUNTER,
                       &totals[i].calls);
        register_total(component, collective, "bytes", "Bytes", MCA_BASE_PVAR_CLASS_AGGREGATE,
                       &totals[i].bytes);
        register_total(component, collective, "time", "Seconds", MCA_BASE_PVAR_CLASS_TIMER,
                       &totals[i].nanoseconds);
    }
}
