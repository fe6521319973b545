/*
 * The strides are inferred from where the runs of one element lie, and not from how the program has
 * made the type. So any regular type has them, and no release's inner form of a type matters.
 */
#include "device/strides.h"

#include "device/buffer.h"

#include <stdlib.h>

typedef struct {
    bool regular;
    mca_coll_gpu_strides_t strides;
} description_t;

/* Strides that fit all runs so far. The last dimension is open: its count is not known yet. */
typedef struct {
    mca_coll_gpu_strides_t *strides;
    int dimensions;
    uint64_t runs, runs_a_step; /* seen so far; in one step of the last dimension */
} fit_t;

static uint64_t offset_of_run(const fit_t *fit, uint64_t run)
{
    uint64_t offset = 0;

    for (int i = 0; i < fit->dimensions; ++i) {
        const uint64_t count = fit->strides->dimensions[i].count;

        offset += (0 != count ? run % count : run) * fit->strides->dimensions[i].stride;
        run = 0 != count ? run / count : 0;
    }
    return offset;
}

/* Takes in the next run. If that does not go on as the last dimension did, it must begin a new one.
 */
static bool add_run(fit_t *fit, ptrdiff_t offset)
{
    const uint64_t run = fit->runs++;

    if (offset < 0 || (0 != run && 0 == offset)) {
        return false;
    }
    if ((uint64_t) offset == offset_of_run(fit, run)) {
        return true;
    }
    if (0 == run || 0 != run % fit->runs_a_step || MCA_COLL_GPU_MAX_DIMENSIONS == fit->dimensions) {
        return false;
    }
    if (0 != fit->dimensions) {
        fit->strides->dimensions[fit->dimensions - 1].count = run / fit->runs_a_step;
    }
    fit->strides->dimensions[fit->dimensions++].stride = offset;
    fit->runs_a_step = run;
    return true;
}

static bool infer(ompi_datatype_t *type, mca_coll_gpu_strides_t *strides)
{
    fit_t fit = {strides, .runs_a_step = 1};
    mca_coll_gpu_buffer_t element;
    mca_coll_gpu_cursor_t cursor;
    char *at = NULL;
    size_t bytes;

    /* Later runs may touch each other, so they are taken in the length of the first. */
    *strides = (mca_coll_gpu_strides_t){0};
    mca_coll_gpu_buffer_of(&element, MPI_BOTTOM, 1, type);
    mca_coll_gpu_cursor_open(&cursor, &element);
    bytes = strides->run = mca_coll_gpu_cursor_take(&cursor, SIZE_MAX, &at);
    while (0 != bytes && strides->run == bytes
           && add_run(&fit, (ptrdiff_t) at - type->super.true_lb)) {
        bytes = mca_coll_gpu_cursor_take(&cursor, strides->run, &at);
    }
    mca_coll_gpu_cursor_close(&cursor);

    /* The first run of the next element shows how elements follow each other. */
    return 0 == bytes && 0 == fit.runs % fit.runs_a_step
           && add_run(&fit, mca_coll_gpu_extent(type));
}

static int forget(MPI_Datatype type, int key, void *description, void *unused)
{
    (void) type, (void) key, (void) unused;
    free(description);
    return MPI_SUCCESS;
}

bool mca_coll_gpu_strides_of(ompi_datatype_t *type, mca_coll_gpu_strides_t *strides)
{
    static opal_mutex_t lock = OPAL_MUTEX_STATIC_INIT;
    static int key = MPI_KEYVAL_INVALID;
    description_t *kept = NULL;
    int found = 0;

    if (ompi_datatype_is_predefined(type)) {
        return infer(type, strides);
    }
    OPAL_THREAD_LOCK(&lock);
    if (MPI_KEYVAL_INVALID == key) {
        PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, forget, &key, NULL);
    }
    PMPI_Type_get_attr(type, key, (void *) &kept, &found);
    if (!found && NULL != (kept = malloc(sizeof(*kept)))) {
        kept->regular = infer(type, &kept->strides);
        PMPI_Type_set_attr(type, key, kept);
    }
    OPAL_THREAD_UNLOCK(&lock);
    if (NULL != kept) {
        *strides = kept->strides;
    }
    return NULL != kept && kept->regular;
}
