#include "call/collective.h"

mca_coll_gpu_collective_t *const *mca_coll_gpu_collectives;
int mca_coll_gpu_collective_count;
const mca_coll_gpu_entry_point_t
    *mca_coll_gpu_entry_points[MCA_COLL_GPU_MAX_COLLECTIVES * MCA_COLL_GPU_FORMS + 1];

void mca_coll_gpu_register_collectives(const mca_base_component_t *component,
                                       mca_coll_gpu_collective_t *const *table, int count)
{
    mca_coll_gpu_collectives = table;
    mca_coll_gpu_collective_count = count;
    for (int i = 0, entries = 0; i < count; ++i) {
        for (int form = 0; form < MCA_COLL_GPU_FORMS; ++form) {
            if (NULL != table[i]->entry_points[form].name) {
                mca_coll_gpu_entry_points[entries++] = &table[i]->entry_points[form];
            }
        }
        table[i]->index = i;
        mca_coll_gpu_params_register_collective(component,
                                                table[i]->entry_points[MCA_COLL_GPU_BLOCKING].name,
                                                table[i]->mpi_name, &table[i]->params);
    }
}
