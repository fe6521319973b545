/* The component's life: parameters, start-up and shut-down. */
#include "coll_gpu.h"

#include "base/param_text.h"
#include "base/profile.h"
#include "base/version.h"
#include "call/reduction.h"
#include "call/wrapping_sum.h"
#include "collectives/collectives.h"
#include "dispatch/helper.h"
#include "dispatch/report.h"
#include "dispatch/request.h"
#include "dispatch/selection.h"
#include "device/context_state.h"
#include "device/host_memory.h"
#include "device/pack.h"
#include "device/resident.h"
#include "fallback/pageable.h"
#include "fallback/pinned_block.h"
#include "net/staging.h"
#include "node/peer.h"
#include "node/workspace.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#pragma weak PMPI_Get_library_version

static bool opened;
static bool in_job; /* and not in ompi_info */

/* Open MPI's internal interfaces are fixed within 4.1, but have changed within later series. */
static bool fits_release(void)
{
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int length, number[3] = {0};

    /* From release 6, ompi_info runs without MPI's own functions. */
    if (NULL == PMPI_Get_library_version) {
        return OMPI_MAJOR_VERSION >= 6;
    }
    PMPI_Get_library_version(text, &length);
    char *at = text + strcspn(text, "0123456789");
    for (int i = 0; i < 3 && isdigit((unsigned char) *at); ++i, at += '.' == *at) {
        number[i] = (int) strtol(at, &at, 10);
    }
    if (OMPI_MAJOR_VERSION == number[0] && OMPI_MINOR_VERSION == number[1]
        && (OMPI_MAJOR_VERSION < 5 || OMPI_RELEASE_VERSION == number[2])) {
        return true;
    }
    /* Where a process keeps its own name is one of the things that differ. */
    const char *rank = getenv("PMIX_RANK");
    if (NULL == rank || 0 == strcmp(rank, "0")) {
        mca_coll_gpu_help("other release", OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION,
                          OMPI_RELEASE_VERSION, number[0], number[1], number[2]);
    }
    return false;
}

static int gpu_register(void)
{
    if (!fits_release()) {
        return OMPI_ERR_NOT_AVAILABLE;
    }
    mca_coll_gpu_params_register(&mca_coll_gpu_component.collm_version);
    mca_coll_gpu_collectives_register(&mca_coll_gpu_component.collm_version);
    mca_coll_gpu_report_register(&mca_coll_gpu_component.collm_version);
    mca_coll_gpu_totals_register(&mca_coll_gpu_component.collm_version);
    mca_coll_gpu_selection_register(&mca_coll_gpu_component.collm_version);
    return OMPI_SUCCESS;
}

static int gpu_open(void)
{
    mca_coll_gpu_verbosity = mca_coll_gpu_params.verbose;
    mca_coll_gpu_requests_open();
    mca_coll_gpu_selection_publish();
    mca_coll_gpu_params_publish();
    opened = true;
    return OMPI_SUCCESS;
}

static int gpu_close(void)
{
    if (!opened) {
        return OMPI_SUCCESS;
    }
    opened = false;
    if (in_job && mca_coll_gpu_params.report && 0 == OMPI_PROC_MY_NAME->vpid) {
        mca_coll_gpu_report_print();
    }
    if (in_job && mca_coll_gpu_params.profile && 0 == OMPI_PROC_MY_NAME->vpid) {
        mca_coll_gpu_profile_print();
    }
    mca_coll_gpu_helper_stop();
    mca_coll_gpu_requests_close();
    mca_coll_gpu_pageable_close();
    /* Freeing would wait for a kernel that the program ends only after MPI_Finalize. */
    if (mca_coll_gpu_in_every_context(mca_coll_gpu_falls_idle)) {
        mca_coll_gpu_workspaces_close();
        mca_coll_gpu_pool_close();
        mca_coll_gpu_net_staging_close();
        mca_coll_gpu_pinned_block_close();
        mca_coll_gpu_packer_close();
        mca_coll_gpu_context_states_close();
        mca_coll_gpu_peers_close();
    }
    mca_coll_gpu_postbox_close();
    return OMPI_SUCCESS;
}

/* Open MPI would drop a component that fails here, and the job would crash on device memory. */
static int gpu_init_query(bool progress_threads, bool mpi_threads)
{
    (void) progress_threads;
    (void) mpi_threads;

    /* This comes first, since a file that is misread can be the cause of a bad value. */
    if (0 == OMPI_PROC_MY_NAME->vpid) {
        mca_coll_gpu_warn_of_unknown_params();
    }
    mca_coll_gpu_params_check();
    if (1 == opal_list_get_size(&ompi_coll_base_framework.framework_components)) {
        mca_coll_gpu_abort_start_up("alone", "gpu,tuned,basic,libnbc,self");
    }
    mca_coll_gpu_selection_check_job();
    mca_coll_gpu_reductions_init();
    mca_coll_gpu_wrapping_sum_init();
    mca_coll_gpu_host_memory_init();
    mca_coll_gpu_annotating = mca_coll_gpu_profiler_asks();
    in_job = true;
    return OMPI_SUCCESS;
}

mca_coll_gpu_base_component_t mca_coll_gpu_component = {
    .collm_version =
        {
            MCA_COLL_GPU_BASE_VERSION,
            .mca_component_name = "gpu",
            MCA_BASE_MAKE_VERSION(component, MCA_COLL_GPU_VERSION_MAJOR, MCA_COLL_GPU_VERSION_MINOR,
                                  MCA_COLL_GPU_VERSION_PATCH),
            .mca_open_component = gpu_open,
            .mca_close_component = gpu_close,
            .mca_register_component_params = gpu_register,
        },
    .collm_init_query = gpu_init_query,
    .collm_comm_query = mca_coll_gpu_comm_query,
};
MCA_BASE_COMPONENT_INIT(ompi, coll, gpu)
