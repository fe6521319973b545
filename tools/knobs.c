#include "tools/knobs.h"

#include "tools/bench/coll_gpu_bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const algorithm_names[] = {"auto", "oneshot", "direct", "host",
                                       "ring", "bcast",   "below"};

static MPI_T_pvar_session session;
static MPI_T_pvar_handle counters[BELOW + 1];

void knobs_preset(const char *name, const char *value)
{
    char variable[128];

    snprintf(variable, sizeof(variable), "OMPI_MCA_coll_gpu_%s", name);
    setenv(variable, value, 1);
}

/* Writes *value if `write` is set, and otherwise reads it. */
static bool use(const char *full_name, void *value, bool write)
{
    MPI_T_cvar_handle handle;
    int index, count;

    if (MPI_SUCCESS != MPI_T_cvar_get_index(full_name, &index)
        || MPI_SUCCESS != MPI_T_cvar_handle_alloc(index, NULL, &handle, &count)) {
        return false;
    }
    const int status = write ? MPI_T_cvar_write(handle, value) : MPI_T_cvar_read(handle, value);

    MPI_T_cvar_handle_free(&handle);
    return MPI_SUCCESS == status;
}

static bool use_ours(const char *name, void *value, bool write)
{
    char full_name[128];

    snprintf(full_name, sizeof(full_name), "coll_gpu_%s", name);
    return use(full_name, value, write);
}

bool knobs_set(const char *name, int value)
{
    return use_ours(name, &value, true);
}

size_t knobs_size(const char *name)
{
    size_t value = 0;

    if (!use_ours(name, &value, false)) {
        job_abort("MPI_T cannot read coll_gpu_%s", name);
    }
    return value;
}

void knobs_set_size(const char *name, size_t value)
{
    if (!use_ours(name, &value, true)) {
        job_abort("MPI_T cannot change coll_gpu_%s. Is the component of another version?", name);
    }
}

bool knobs_force(const char *collective, int algorithm)
{
    const bool gathers = 0 == strncmp(collective, "allgather", strlen("allgather"))
                         || 0 == strcmp(collective, "bcast");
    const bool reduces = NULL != strstr(collective, "reduce");
    const int last = gathers ? BCAST : reduces ? RING : HOST;
    char name[64];

    snprintf(name, sizeof(name), "%s_algorithm", collective);
    return algorithm <= last && knobs_set(name, algorithm);
}

static void open_counters(void)
{
    MPI_T_pvar_session_create(&session);
    for (int algorithm = ONESHOT; algorithm <= BELOW; ++algorithm) {
        char name[64];
        int index, count;

        snprintf(name, sizeof(name), "coll_gpu_calls_%s", algorithm_names[algorithm]);
        if (MPI_SUCCESS != MPI_T_pvar_get_index(name, MPI_T_PVAR_CLASS_COUNTER, &index)
            || MPI_SUCCESS
                   != MPI_T_pvar_handle_alloc(session, index, NULL, &counters[algorithm], &count)) {
            counters[algorithm] = MPI_T_PVAR_HANDLE_NULL;
        }
    }
}

unsigned long long knobs_calls(int algorithm)
{
    unsigned long long calls = 0;

    if (MPI_T_PVAR_HANDLE_NULL != counters[algorithm]) {
        MPI_T_pvar_read(session, counters[algorithm], &calls);
    }
    return calls;
}

/* The priority of a component that serves one of our collectives in our place, or 0. */
static unsigned displaced_by(void)
{
    MPI_T_pvar_handle handle;
    unsigned priority = 0;
    int index, count;

    if (MPI_SUCCESS == MPI_T_pvar_get_index("coll_gpu_displaced_by", MPI_T_PVAR_CLASS_LEVEL, &index)
        && MPI_SUCCESS == MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count)) {
        MPI_T_pvar_read(session, handle, &priority);
    }
    return priority;
}

static void explain(void)
{
    /* Open MPI's string parameters are this long at most. */
    static char selection[2048], path[2048];
    int priority = 0;

    use("coll", selection, false);
    use("mca_base_component_path", path, false);
    const bool named = NULL != strstr(selection, "gpu");

    printf("coll/gpu is not active on rank %d: ", job.rank);
    if ('\0' != selection[0] && named == ('^' == selection[0])) {
        printf("the parameter coll is \"%s\", which leaves it out.\n", selection);
    } else if (!use("coll_gpu_priority", &priority, false)) {
        printf("Open MPI has not loaded it from %s. Install it there, or set"
               " OMPI_MCA_mca_base_component_path. If it is there,"
               " --mca mca_base_component_show_load_errors 1 says why.\n",
               path);
    } else if (priority < 0) {
        printf("coll_gpu_priority is %d.\n", priority);
    } else if (displaced_by() < 100) {
        printf("another component has a priority above its %d. Set coll_gpu_priority to 100.\n",
               priority);
    } else {
        printf("another component has priority 100, which is the most that Open MPI allows. Lower "
               "that one's coll_NAME_priority to below %d.\n",
               priority < 100 ? priority : 100);
    }
    fflush(stdout);
}

bool knobs_open(void)
{
    int level, first;

    MPI_T_init_thread(MPI_THREAD_SINGLE, &level);
    open_counters();

    /* On host buffers, which are safe whoever serves them. */
    MPI_Allreduce(&job.rank, &first, 1, MPI_INT, MPI_MIN, job.control);
    const int inactive = knobs_calls(BELOW) > 0 && 0 == displaced_by() ? job.ranks : job.rank;

    MPI_Allreduce(&inactive, &first, 1, MPI_INT, MPI_MIN, job.control);
    if (first == job.rank) {
        explain();
    }
    return first == job.ranks;
}

void knobs_close(void)
{
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
}
