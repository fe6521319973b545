/*
 * Ranks that come late, or never. The job's output has what these cases are about.
 */
#include "test/mpi/support/both.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

CASE(late, a_slow_rank_is_no_error)
{
    allreduce_t call = {.count = 25};
    allreduce_open(&call);
    allreduce_repeat(&call, 1);
    allreduce_prepare(&call);
    usleep(job.ranks - 1 == job.rank ? 1500000 : 0);
    allreduce_call(&call);
    allreduce_verify(&call);
    allreduce_close(&call);
}

/* Calls `visit` for each of the component's files that this process has mapped and that still has
 * its name. Returns how many. */
static int for_shared_files(void (*visit)(char *path))
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];
    int count = 0;
    while (NULL != maps && NULL != fgets(line, sizeof(line), maps)) {
        char *path = strstr(line, "/dev/shm/coll_gpu");
        if (NULL != path && NULL == strstr(path, "(deleted)")) {
            path[strcspn(path, "\n")] = '\0';
            visit(path);
            count++;
        }
    }
    if (NULL != maps) {
        fclose(maps);
    }
    return count;
}

static void check_private(char *path)
{
    for (int level = 0; level < 2; level++) {
        struct stat status = {0};
        check(0 == stat(path, &status) && 0 == (status.st_mode & 077) && geteuid() == status.st_uid,
              "%s has mode %o", path, status.st_mode);
        *strrchr(path, '/') = '\0';
    }
}

CASE(privacy, only_the_jobs_user_can_read_shared_memory)
{
    check_both((allreduce_t){.count = 25}, 1);
    check(for_shared_files(check_private) > 0, "there is no shared memory to look at");
}

static void print_directory(char *path)
{
    *strrchr(path, '/') = '\0';
    printf("# shared memory in %s\n", path);
}

static void die(int number)
{
    (void) number;
    raise(SIGKILL);
}

CASE(killed, a_rank_dies_while_the_others_are_in_collectives)
{
    allreduce_t call = {.count = 25};
    allreduce_open(&call);
    allreduce_repeat(&call, 1);
    for_shared_files(print_directory);
    fflush(stdout);
    if (job.ranks - 1 == job.rank) {
        signal(SIGALRM, die);
        ualarm(100000, 0);
    }
    for (;;) {
        allreduce_call(&call);
    }
}
