/*
 * Ranks that come late, or never. The job's output has what these cases are about.
 */
#include "test/mpi/support/both.h"

#include <dirent.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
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

/* The directory of the component's socket in this process, or an empty text. */
static void find_directory(char *directory, size_t size)
{
    *directory = '\0';
    for (int file = 0; file < 1024; file++) {
        struct sockaddr_un name = {0};
        socklen_t length = sizeof(name);

        if (0 == getsockname(file, (struct sockaddr *) &name, &length) && AF_UNIX == name.sun_family
            && NULL != strstr(name.sun_path, "/dev/shm/coll_gpu")) {
            snprintf(directory, size, "%s", dirname(name.sun_path));
        }
    }
}

static void check_private(const char *path)
{
    struct stat status = {0};
    check(0 == stat(path, &status) && 0 == (status.st_mode & 077) && geteuid() == status.st_uid,
          "'%s' has mode %o", path, status.st_mode);
}

CASE(privacy, only_the_jobs_user_can_read_shared_memory)
{
    char path[128];
    int segments = 0;

    check_both((allreduce_t){.count = 25}, 1);
    find_directory(path, sizeof(path));
    check_private(path);
    for (int file = 0; file < 1024; file++) {
        char target[128] = "";

        snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
        if (readlink(path, target, sizeof(target) - 1) > 0
            && NULL != strstr(target, "memfd:coll_gpu")) {
            check_private(path);
            segments++;
        }
    }
    check(segments > 0, "there is no shared memory to look at");
}

/* Whatever ends a job, only what lies in that directory can be left behind. */
CASE(privacy, the_component_keeps_no_data_in_dev_shm)
{
    char directory[128];

    check_both((allreduce_t){.count = long_count()}, 2);
    find_directory(directory, sizeof(directory));
    DIR *listing = opendir(directory);

    check(NULL != listing, "there is no directory to look at");
    for (struct dirent *entry; NULL != listing && NULL != (entry = readdir(listing));) {
        check(DT_DIR == entry->d_type || DT_SOCK == entry->d_type, "it holds %s", entry->d_name);
    }
    if (NULL != listing) {
        closedir(listing);
    }
}

static void die(int number)
{
    (void) number;
    raise(SIGKILL);
}

CASE(killed, a_rank_dies_while_the_others_are_in_collectives)
{
    char directory[128];
    allreduce_t call = {.count = 25};
    allreduce_open(&call);
    allreduce_repeat(&call, 1);
    find_directory(directory, sizeof(directory));
    printf("# shared memory in %s\n", directory);
    fflush(stdout);
    if (job.ranks - 1 == job.rank) {
        signal(SIGALRM, die);
        ualarm(100000, 0);
    }
    for (;;) {
        allreduce_call(&call);
    }
}
