#include "base/wait_notice.h"

#include "base/messages.h"
#include "base/numbers.h"
#include "base/params.h"

#include <stdio.h>

void mca_coll_gpu_wait_notice(mca_coll_gpu_wait_notice_t *notice, const char *call_name,
                              ompi_communicator_t *comm, const int *ranks, uint64_t missing)
{
    const double seconds = mca_coll_gpu_params.wait_notice;
    char names[sizeof(" 2147483647") * MCA_COLL_GPU_MAX_RANKS];
    int at = 0;

    if (0 == seconds || notice->shown || 0 == missing) {
        return;
    }
    if (0 == notice->due) {
        notice->due = microseconds() + seconds * 1e6;
    } else if (microseconds() > notice->due) {
        MCA_COLL_GPU_FOREACH_BIT (i, missing) {
            at += snprintf(names + at, sizeof(names) - at, " %d", ranks[i]);
        }
        mca_coll_gpu_help("waiting", ompi_comm_rank(comm), ompi_process_info.nodename, seconds,
                          call_name, comm->c_name, names);
        notice->shown = true;
    }
}
