#include "dispatch/selection.h"

#include "base/messages.h"
#include "base/modex.h"
#include "call/collective.h"
#include "opal/mca/base/mca_base_pvar.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    HIGHEST_PRIORITY = 100 /* Open MPI lowers any higher one to this */
};

static const char key[] = "coll_gpu_selection";
static const char absent[] = "not installed, or turned off";

/* All that must be the same on every rank before they can exchange a message of ours. */
static char setting[64];

static unsigned displaced_by;

void mca_coll_gpu_selection_register(const mca_base_component_t *component)
{
    mca_base_component_pvar_register(
        component, "displaced_by",
        "The priority of a component that serves one of our collectives on MPI_COMM_WORLD in our "
        "place, or 0",
        OPAL_INFO_LVL_4, MCA_BASE_PVAR_CLASS_LEVEL, MCA_BASE_VAR_TYPE_UNSIGNED_INT, NULL,
        MCA_BASE_VAR_BIND_NO_OBJECT, MCA_BASE_PVAR_FLAG_READONLY | MCA_BASE_PVAR_FLAG_CONTINUOUS,
        NULL, NULL, NULL, &displaced_by);
}

void mca_coll_gpu_selection_publish(void)
{
    if (mca_coll_gpu_params.priority < 0) {
        snprintf(setting, sizeof(setting), "%s", absent);
    } else {
        snprintf(setting, sizeof(setting), "coll_gpu_priority=%d coll_gpu_eager=%d",
                 MIN(mca_coll_gpu_params.priority, HIGHEST_PRIORITY), mca_coll_gpu_params.eager);
    }
    mca_coll_gpu_modex_publish(key, setting);
}

/* If any two processes of a ring differ, then so do a process that takes part and the next one. */
static void compare_with(opal_process_name_t next, int rank, int next_rank, const char *where)
{
    char *theirs = mca_coll_gpu_modex_look_up(next, key);

    if (NULL == theirs || 0 != strcmp(theirs, setting)) {
        mca_coll_gpu_abort_start_up("selection differs", where, rank, ompi_process_info.nodename,
                                    setting, next_rank, NULL != theirs ? theirs : absent);
    }
    free(theirs);
}

void mca_coll_gpu_selection_check_job(void)
{
    opal_process_name_t next = *OMPI_PROC_MY_NAME;

    next.vpid = (next.vpid + 1) % ompi_process_info.num_procs;
    if (mca_coll_gpu_params.priority >= 0 && ompi_process_info.num_procs > 1) {
        compare_with(next, (int) OMPI_PROC_MY_NAME->vpid, (int) next.vpid, "the job");
    }
}

/* An intercommunicator needs no check, since all its calls go below. */
void mca_coll_gpu_selection_check_joined(ompi_communicator_t *comm)
{
    if (OMPI_COMM_IS_INTER(comm)) {
        return;
    }
    const int rank = ompi_comm_rank(comm), next_rank = (rank + 1) % ompi_comm_size(comm);
    const opal_process_name_t next = ompi_group_get_proc_name(comm->c_local_group, next_rank);

    if (next.jobid != OMPI_PROC_MY_NAME->jobid) {
        compare_with(next, rank, next_rank, "a communicator that joins two jobs");
    }
}

/* The first of our entry points that a component's module serves, or NULL. */
static const char *taken_by(const mca_coll_base_avail_coll_t *other)
{
    /* These two pass every call on. */
    if (0 == strcmp(other->ac_component_name, "monitoring")
        || 0 == strcmp(other->ac_component_name, "sync")) {
        return NULL;
    }
    MCA_COLL_GPU_FOREACH_ENTRY_POINT (entry) {
        if (mca_coll_gpu_serves(MPI_COMM_WORLD, other->ac_module, entry)) {
            return entry->name;
        }
    }
    return NULL;
}

/* The list of modules rises in priority. Whoever has lowered ours means others to come first, and
 * gets no warning. */
void mca_coll_gpu_selection_check_priority(void)
{
    const mca_coll_base_comm_coll_t *table = MPI_COMM_WORLD->c_coll;
    const int ours = MIN(mca_coll_gpu_params.priority, HIGHEST_PRIORITY);
    mca_coll_base_avail_coll_t *each;
    bool above_us = false;

    if (NULL == table) {
        return;
    }
    OPAL_LIST_FOREACH (each, table->module_list, mca_coll_base_avail_coll_t) {
        const char *name = each->ac_component_name, *taken = above_us ? taken_by(each) : NULL;

        if (NULL != taken) {
            displaced_by = each->ac_priority;
        }
        if (NULL != taken && ours >= MCA_COLL_GPU_DEFAULT_PRIORITY
            && 0 == OMPI_PROC_MY_NAME->vpid) {
            mca_coll_gpu_help("displaced", name, each->ac_priority, taken, ours, name, name,
                              ours - 1);
        }
        above_us |= 0 == strcmp(name, "gpu");
    }
}
