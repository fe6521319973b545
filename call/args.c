#include "call/args.h"

#include <stdlib.h>

void mca_coll_gpu_free_arrays(mca_coll_gpu_arrays_t *copies)
{
    free(copies->counts);
    free(copies->displacements);
    free(copies->types);
    *copies = (mca_coll_gpu_arrays_t){0};
}

static bool reserve(mca_coll_gpu_arrays_t *copies, int entries)
{
    if (entries > copies->capacity) {
        mca_coll_gpu_free_arrays(copies);
        copies->counts = calloc(entries, sizeof(*copies->counts));
        copies->displacements = calloc(entries, sizeof(MPI_Aint));
        copies->types = calloc(entries, sizeof(*copies->types));
        if (NULL != copies->counts && NULL != copies->displacements && NULL != copies->types) {
            copies->capacity = entries;
        }
    }
    return entries <= copies->capacity;
}

bool mca_coll_gpu_copy_arrays(mca_coll_gpu_side_t *side, mca_coll_gpu_arrays_t *copies)
{
    if (!side->significant || 0 == side->entries) {
        return true;
    }
    if (!reserve(copies, side->entries)) {
        return false;
    }
    for (int i = 0; i < side->entries; ++i) {
        copies->counts[i] = MCA_COLL_GPU_COUNT_IN(side->counts, i);
        if (0 != side->displacements && side->wide) {
            ((MPI_Aint *) copies->displacements)[i] =
                mca_coll_gpu_displacement(side->displacements, true, i);
        } else if (0 != side->displacements) {
            ((mca_coll_gpu_displacement_t *) copies->displacements)[i] =
                MCA_COLL_GPU_DISPLACEMENT_IN(side->displacements, i);
        }
        copies->types[i] = NULL != side->types ? side->types[i] : NULL;
    }
    side->counts = MCA_COLL_GPU_COUNTS_OF(copies->counts);
    side->displacements =
        0 != side->displacements ? MCA_COLL_GPU_DISPLACEMENTS_OF(copies->displacements) : 0;
    side->types = NULL != side->types ? copies->types : NULL;
    return true;
}

static void for_each_type(const mca_coll_gpu_side_t *side, void (*act)(opal_object_t *))
{
    ompi_datatype_t *const *types = NULL != side->types ? side->types : &side->type;

    for (int i = 0; side->significant && i < (NULL != side->types ? side->entries : 1); ++i) {
        if (NULL != types[i] && !ompi_datatype_is_predefined(types[i])) {
            act(&types[i]->super.super);
        }
    }
}

static void for_each_object(const mca_coll_gpu_args_t *args, void (*act)(opal_object_t *))
{
    if (NULL != args->op && !ompi_op_is_intrinsic(args->op)) {
        act(&args->op->super);
    }
    for_each_type(&args->send, act);
    for_each_type(&args->receive, act);
    act((opal_object_t *) args->comm);
}

static void retain(opal_object_t *object)
{
    OBJ_RETAIN(object);
}

static void release(opal_object_t *object)
{
    OBJ_RELEASE(object);
}

void mca_coll_gpu_args_retain(const mca_coll_gpu_args_t *args)
{
    for_each_object(args, retain);
}

void mca_coll_gpu_args_release(const mca_coll_gpu_args_t *args)
{
    for_each_object(args, release);
}
