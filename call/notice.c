#include "call/notice.h"

#include <stdio.h>

void mca_coll_gpu_notice(mca_coll_gpu_notice_t *notice, const mca_coll_gpu_call_t *call,
                         const int *ranks, uint64_t share_offsets)
{
    const double seconds = mca_coll_gpu_params.wait_notice;
    char names[12 * MCA_COLL_GPU_MAX_RANKS];
    int at = 0;

    if (0 == seconds || notice->given || 0 == share_offsets) {
        return;
    }
    if (0 == notice->due) {
        notice->due = microseconds() + seconds * 1e6;
    } else if (microseconds() > notice->due) {
        MCA_COLL_GPU_FOREACH_BIT (local_rank, share_offsets) {
            at += snprintf(names + at, sizeof(names) - at, " %d", ranks[local_rank]);
        }
        mca_coll_gpu_help("waiting", ompi_comm_rank(call->args.comm), ompi_process_info.nodename,
                          seconds, mca_coll_gpu_call_name(call), call->args.comm->c_name, names);
        notice->given = true;
    }
}
