/* Which ranks share a node, and what it costs a rank of a large job to find out. */
#include "node/node.h"
#include "ompi/mca/pml/pml.h"
#include "unit.h"

#include <malloc.h>
#include <stdlib.h>

/* The linker sends the component's calls of the allocator here (--wrap). It refuses a hidden
 * wrapper if a shared library, such as a sanitizer's, calls the function too. */

static long held, peak;

void *real_malloc(size_t bytes) __asm__("__real_malloc");
void *real_calloc(size_t count, size_t bytes) __asm__("__real_calloc");
void real_free(void *memory) __asm__("__real_free");
void *counting_malloc(size_t bytes) __asm__("__wrap_malloc")
    __attribute__((used, visibility("default")));
void *counting_calloc(size_t count, size_t bytes) __asm__("__wrap_calloc")
    __attribute__((used, visibility("default")));
void counting_free(void *memory) __asm__("__wrap_free")
    __attribute__((used, visibility("default")));

static void *counted(void *memory)
{
    held += (long) malloc_usable_size(memory);
    peak = MAX(peak, held);
    return memory;
}

void *counting_malloc(size_t bytes)
{
    return counted(real_malloc(bytes));
}

void *counting_calloc(size_t count, size_t bytes)
{
    return counted(real_calloc(count, bytes));
}

void counting_free(void *memory)
{
    held -= (long) malloc_usable_size(memory);
    real_free(memory);
}

/* A job in which only one rank is real. Nodes get `run` consecutive ranks in turn. */

typedef struct {
    int size, nodes, run, rank;
} job_t;

static job_t job;
static int messages;

static int node_of(int rank)
{
    return rank / job.run % job.nodes;
}

static char *name_of(int node)
{
    static char name[32];

    snprintf(name, sizeof(name), "nid%06d", node);
    return name;
}

static struct {
    void *data;
    int from;
} awaited;

static int keep_request(ompi_request_t **request)
{
    (void) request;
    return OMPI_SUCCESS;
}

static ompi_request_t ended = {.req_complete = REQUEST_COMPLETED, .req_free = keep_request};
static mca_coll_gpu_node_t node;

static int fake_irecv(void *data, size_t bytes, ompi_datatype_t *type, int from, int tag,
                      ompi_communicator_t *comm, ompi_request_t **request)
{
    (void) bytes, (void) type, (void) tag, (void) comm;
    awaited.data = data;
    awaited.from = from;
    *request = &ended;
    return OMPI_SUCCESS;
}

/* Answers the step's receive. Apart from their host ids, the other ranks send what we do. */
static int fake_isend(const void *data, size_t bytes, ompi_datatype_t *type, int to, int tag,
                      mca_pml_base_send_mode_t mode, ompi_communicator_t *comm,
                      ompi_request_t **request)
{
    (void) type, (void) to, (void) tag, (void) mode, (void) comm;
    memcpy(awaited.data, data, bytes);
    for (size_t i = 0; data == node.hosts && i < bytes / sizeof(uint64_t); ++i) {
        ((uint64_t *) awaited.data)[i] =
            mca_coll_gpu_host_id(name_of(node_of((awaited.from + (int) i) % job.size)));
    }
    if (data == node.contacts && job.size > MCA_COLL_GPU_MAX_RANKS) {
        assert_int_equal(node_of(awaited.from), node_of(job.rank));
    }
    ++messages;
    *request = &ended;
    return OMPI_SUCCESS;
}

#if OMPI_MAJOR_VERSION >= 5
/* There is no launcher to tell of the socket's directory. */
int opal_pmix_register_cleanup(char *path, bool directory, bool ignore, bool whole_job)
{
    (void) path, (void) directory, (void) ignore, (void) whole_job;
    return OPAL_SUCCESS;
}
#endif

static void open_node(job_t wanted)
{
    static ompi_group_t group;
    static ompi_communicator_t comm;
    static char own_name[32];

    job = wanted;
    group.grp_proc_count = job.size;
    comm.c_local_group = &group;
    comm.c_my_rank = job.rank;
    memcpy(own_name, name_of(node_of(job.rank)), sizeof(own_name));
    ompi_process_info.nodename = own_name;
    mca_pml.pml_irecv = fake_irecv;
    mca_pml.pml_isend = fake_isend;
    memset(&node, 0, sizeof(node));
    held = peak = messages = 0;
    while (!mca_coll_gpu_node_open(&node, &comm, 0)) {
    }
    assert_int_equal(node.rc, OMPI_SUCCESS);
}

static void check_cost(job_t wanted)
{
    open_node(wanted);
    assert_int_equal(node.state, MCA_COLL_GPU_NODE_READY);
    assert_int_equal(node.map.nodes, job.nodes);
    for (int rank = 0; rank < job.size; ++rank) {
        assert_int_equal(node.map.node_of[rank], node_of(rank));
    }
    print_message("# %d nodes of %d: %.2f bytes a rank at the peak, and %.2f afterwards\n",
                  job.nodes, job.size / job.nodes, (double) peak / job.size,
                  (double) held / job.size);
    assert_in_range(held, 6 * job.size, 11 * job.size);
    assert_in_range(peak, held, 16 * job.size - 1);
    assert_in_range(messages, 1, 3 * 15 + 3);
    mca_coll_gpu_node_close(&node);
}

/* The real rank is the first of its node, which creates the board. */
TEST(set_up_takes_under_16_bytes_a_rank_on_4096_nodes_of_8)
{
    check_cost((job_t){.size = 32768, .nodes = 4096, .run = 8, .rank = 8 * 1001});
    check_cost((job_t){.size = 32768, .nodes = 4096, .run = 1, .rank = 1001});
}

TEST(set_up_takes_under_16_bytes_a_rank_on_32768_nodes_of_1)
{
    check_cost((job_t){.size = 32768, .nodes = 32768, .run = 1, .rank = 32767});
}

TEST(set_up_on_one_node_takes_three_rounds)
{
    open_node((job_t){.size = 8, .nodes = 1, .run = 1});
    assert_int_equal(node.state, MCA_COLL_GPU_NODE_READY);
    assert_int_equal(messages, 3 * 3);
    mca_coll_gpu_node_close(&node);
}

TEST(the_limits_on_nodes_and_on_their_ranks_are_noticed)
{
    const int most = MCA_COLL_GPU_MAX_NODES;

    open_node((job_t){.size = most, .nodes = most, .run = 1});
    assert_true(MCA_COLL_GPU_NODE_READY == node.state && most == node.map.nodes);
    mca_coll_gpu_node_close(&node);
    open_node((job_t){.size = most + 1, .nodes = most + 1, .run = 1});
    assert_int_equal(node.state, MCA_COLL_GPU_NODE_ONE_OF_TOO_MANY);
    mca_coll_gpu_node_close(&node);
    open_node((job_t){.size = 2 * MCA_COLL_GPU_MAX_RANKS + 1, .nodes = 2, .run = 1, .rank = 1});
    assert_int_equal(node.state, MCA_COLL_GPU_NODE_TOO_FULL);
    mca_coll_gpu_node_close(&node);
}

enum {
    MOST = 40
};

static int below(unsigned *seed, int limit)
{
    return rand_r(seed) % limit;
}

static void check_map(const uint64_t *hosts, int size, int own)
{
    int nodes = 0, place = 0, fewest = size, most = 0;
    bool listed[MOST] = {0}, in_blocks = true;
    mca_coll_gpu_map_t map;

    assert_true(mca_coll_gpu_map_init(&map, hosts, size, own));
    for (int first = 0; first < size; ++first) {
        int count = 0;

        if (listed[first]) {
            continue;
        }
        assert_int_equal(map.starts[nodes], place);
        for (int rank = first; rank < size; ++rank) {
            if (hosts[rank] == hosts[first]) {
                assert_true(rank == map.ranks[place] && nodes == map.node_of[rank]);
                assert_true(rank != own || (nodes == map.node && count == map.local_rank));
                listed[rank] = true;
                in_blocks &= rank == place++;
                ++count;
            }
        }
        fewest = MIN(fewest, count);
        most = MAX(most, count);
        ++nodes;
    }
    assert_true(nodes == map.nodes && size == map.starts[nodes]);
    assert_true(fewest == map.fewest && most == map.most && in_blocks == map.in_blocks);
    mca_coll_gpu_map_free(&map);
}

/* The ids differ only in their upper halves, or only in their lower ones. */
TEST(the_map_groups_ranks_by_node_however_they_are_dealt)
{
    unsigned seed = 1;

    for (int trial = 0; trial < 2000; ++trial) {
        const int size = 1 + below(&seed, MOST), kinds = 1 + below(&seed, size);
        uint64_t hosts[MOST];

        for (int rank = 0; rank < size; ++rank) {
            const uint64_t host = 0 == trial % 3 ? (size - rank) / kinds : below(&seed, kinds);

            hosts[rank] = host << trial % 2 * 40;
        }
        check_map(hosts, size, below(&seed, size));
    }
}

TEST(all_ranks_learn_the_first_that_differs_and_the_first_that_failed)
{
    unsigned seed = 1;

    for (int trial = 0; trial < 2000; ++trial) {
        const int size = 1 + below(&seed, MOST);
        int differing = MCA_COLL_GPU_NO_RANK, failed = MCA_COLL_GPU_NO_RANK;
        mca_coll_gpu_summary_t summaries[MOST], before[MOST];

        for (int rank = 0; rank < size; ++rank) {
            const uint64_t params = 0 == below(&seed, size) ? 1 + below(&seed, 2) : 0;
            const bool fails = 0 == below(&seed, size);

            summaries[rank] = mca_coll_gpu_summary_of(rank, params, fails);
            differing = params != summaries[0].params ? MIN(differing, rank) : differing;
            failed = fails ? MIN(failed, rank) : failed;
        }
        for (int distance = 1; distance < size; distance *= 2) {
            memcpy(before, summaries, size * sizeof(*before));
            for (int rank = 0; rank < size; ++rank) {
                summaries[rank] =
                    mca_coll_gpu_summary_merge(before[rank], before[(rank + distance) % size]);
            }
        }
        for (int rank = 0; rank < size; ++rank) {
            assert_int_equal(summaries[rank].differing, differing);
            assert_int_equal(summaries[rank].failed, failed);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(set_up_takes_under_16_bytes_a_rank_on_4096_nodes_of_8),
        cmocka_unit_test(set_up_takes_under_16_bytes_a_rank_on_32768_nodes_of_1),
        cmocka_unit_test(set_up_on_one_node_takes_three_rounds),
        cmocka_unit_test(the_limits_on_nodes_and_on_their_ranks_are_noticed),
        cmocka_unit_test(the_map_groups_ranks_by_node_however_they_are_dealt),
        cmocka_unit_test(all_ranks_learn_the_first_that_differs_and_the_first_that_failed),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);

    mca_coll_gpu_peers_close();
    mca_coll_gpu_postbox_close();
    return failures;
}
