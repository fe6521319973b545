#include "counters.h"

#include "harness.h"

#include <stdio.h>
#include <string.h>

static MPI_T_pvar_session session;

static MPI_T_pvar_handle open_counter(const char *name)
{
    char full_name[64];
    MPI_T_pvar_handle handle;
    int level, index, count;

    if (NULL == session) {
        MPI_Query_thread(&level);
        MPI_T_init_thread(level, &level);
        MPI_T_pvar_session_create(&session);
    }
    snprintf(full_name, sizeof(full_name), "coll_gpu_%s", name);
    if (MPI_SUCCESS != MPI_T_pvar_get_index(full_name, MPI_T_PVAR_CLASS_COUNTER, &index)) {
        bail_out(full_name, "there is no such counter");
    }
    MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count);
    return handle;
}

uint64_t counter(const char *name)
{
    static struct {
        const char *name;
        MPI_T_pvar_handle handle;
    } known[16];
    unsigned long long value = 0;
    int i = 0;

    while (NULL != known[i].name && 0 != strcmp(known[i].name, name)) {
        i++;
    }
    if (NULL == known[i].name) {
        known[i].name = name;
        known[i].handle = open_counter(name);
    }
    MPI_T_pvar_read(session, known[i].handle, &value);
    return value;
}

void counters_close(void)
{
    if (NULL != session) {
        MPI_T_pvar_session_free(&session);
        MPI_T_finalize();
    }
}

uint64_t kernel_calls(void)
{
    return counter("calls_oneshot") + counter("calls_direct") + counter("calls_ring")
           + counter("calls_bcast");
}
