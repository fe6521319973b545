#include "fallback/libnbc.h"

#include <stdlib.h>
#include <string.h>

bool mca_coll_gpu_below_can_defer(const mca_coll_gpu_below_t *below)
{
    const mca_coll_base_module_t *libnbc = NULL;
    mca_coll_base_avail_coll_t *each;

    OPAL_LIST_FOREACH (each, below->table.module_list, mca_coll_base_avail_coll_t) {
        libnbc = 0 == strcmp(each->ac_component_name, "libnbc") ? each->ac_module : libnbc;
    }
    for (int i = 0; i < mca_coll_gpu_collective_count; ++i) {
        for (int form = MCA_COLL_GPU_NONBLOCKING; form < MCA_COLL_GPU_FORMS; ++form) {
            const mca_coll_gpu_entry_point_t *entry =
                &mca_coll_gpu_collectives[i]->entry_points[form];

            const mca_coll_base_module_t *module =
                NULL != entry->name ? mca_coll_gpu_handler(&below->table, entry).module : NULL;

            /* An intercommunicator lacks some collectives. */
            if (NULL != module && libnbc != module) {
                return false;
            }
        }
    }
    return NULL != libnbc;
}

int mca_coll_gpu_below_start(ompi_request_t **request, bool once)
{
    /* A rank with nothing to do has a request that is always complete. */
    if (OMPI_REQUEST_NOOP == (*request)->req_type) {
        return OMPI_SUCCESS;
    }
    /* libnbc frees a schedule and its buffers only at the end of a request that is not persistent.
     */
    (*request)->req_persistent = !once;
    return (*request)->req_start(1, request);
}

/*
 * libnbc never frees the schedule and the buffer of a persistent request, though they are as large
 * as the message. No interface reaches them, and its header is not installed. So this repeats the
 * layout of its request, for those releases alone against whose coll_libnbc.h it was compared. In
 * any other they leak, as they do for a program's own persistent requests.
 */
#define RELEASE (OMPI_MAJOR_VERSION * 10000 + OMPI_MINOR_VERSION * 100 + OMPI_RELEASE_VERSION)

static const bool layout_is_known = (RELEASE >= 40100 && RELEASE <= 40108)
                                    || (RELEASE >= 50000 && RELEASE <= 50010) || 60000 == RELEASE;

typedef struct {
    ompi_coll_base_nbc_request_t super;
    struct {
        void *comm;
        long row_offset;
        bool complete;
        int tag, messages;
        void *requests, *module;
    } unused;
    opal_object_t *schedule;
    void *buffer;
} libnbc_request_t;

static bool has_known_layout(const ompi_request_t *request)
{
    const opal_class_t *class = ((const opal_object_t *) request)->obj_class;

    return layout_is_known && 0 == strcmp(class->cls_name, "ompi_coll_libnbc_request_t")
           && sizeof(libnbc_request_t) == class->cls_sizeof;
}

void mca_coll_gpu_below_free(ompi_request_t **request)
{
    libnbc_request_t *theirs = (libnbc_request_t *) *request;

    if (has_known_layout(*request) && NULL != theirs->schedule) {
        OBJ_RELEASE(theirs->schedule);
        free(theirs->buffer);
        theirs->schedule = NULL;
        theirs->buffer = NULL;
    }
    ompi_request_free(request);
}
