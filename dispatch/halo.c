#include "dispatch/halo.h"

#include "base/numbers.h"
#include "base/params.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    /* The number is raised in steps, so that few calls touch the shared word. They grow up to this.
     */
    LONGEST_STEP = 64
};

static const uint64_t FROZEN = UINT64_C(1) << 63;

typedef struct {
    _Atomic uint64_t ranks; /* that have this memory */
    _Atomic uint64_t last_below;
} shared_t;

/* Whichever rank comes first creates the file. It lies in the job's directory on this node, which
 * the launcher removes. */
static void attach(mca_coll_gpu_halo_t *halo, ompi_communicator_t *comm, int series)
{
    const opal_process_name_t first = ompi_group_get_proc_name(comm->c_local_group, 0);
    char name[64];

    mca_coll_gpu_context_name(comm, name, sizeof(name));
    if (ompi_comm_size(comm)
            > MIN(MCA_COLL_GPU_MAX_RANKS, (int) ompi_process_info.num_local_peers + 1)
        || NULL == ompi_process_info.job_session_dir
        || asprintf(&halo->path, "%s/coll_gpu.%u.%u.%s.%d", ompi_process_info.job_session_dir,
                    first.jobid, first.vpid, name, series)
               < 0) {
        halo->path = NULL;
        return;
    }
    const int file = open(halo->path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    if (file >= 0 && 0 == posix_fallocate(file, 0, sizeof(shared_t))
        && OMPI_SUCCESS == mca_coll_gpu_segment_attach(&halo->segment, sizeof(shared_t), file)) {
        ((shared_t *) halo->segment.base)->ranks |= bit(ompi_comm_rank(comm));
    }
    if (file >= 0) {
        close(file);
    }
}

bool mca_coll_gpu_halo_takes_channel(mca_coll_gpu_halo_t *halo, ompi_communicator_t *comm,
                                     int series)
{
    const uint64_t next = halo->calls + 1;

    if (mca_coll_gpu_params.eager || next <= halo->below_until) {
        return mca_coll_gpu_params.eager;
    }
    if (NULL == halo->segment.base) {
        attach(halo, comm, series);
    }
    shared_t *shared = halo->segment.base;

    if (NULL == shared) {
        halo->below_until = UINT64_MAX;
        return false;
    }
    uint64_t word = shared->last_below;

    /* A frozen word is larger than any number. */
    while (word < next
           && !atomic_compare_exchange_weak(&shared->last_below, &word,
                                            next + MIN(next / 4, LONGEST_STEP))) {
    }
    halo->below_until = shared->last_below & ~FROZEN;
    return next > halo->below_until;
}

void mca_coll_gpu_halo_count(mca_coll_gpu_halo_t *halo, ompi_communicator_t *comm, bool uses_device)
{
    shared_t *shared = halo->segment.base;

    ++halo->calls;
    if (uses_device && NULL != shared && first_bits(ompi_comm_size(comm)) == shared->ranks) {
        shared->last_below |= FROZEN;
    }
}

void mca_coll_gpu_halo_close(mca_coll_gpu_halo_t *halo)
{
    if (NULL != halo->path) {
        unlink(halo->path);
        free(halo->path);
        mca_coll_gpu_segment_detach(&halo->segment);
    }
}
