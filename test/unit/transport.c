/* Which PMLs get device pointers. */
#include "net/transport.h"
#include "base/numbers.h"
#include "device/vendor.h"
#include "mock_ucp.h"
#include "unit.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define OURS (MCA_COLL_GPU_CUDA ? "cuda" : "rocm")
#define THEIRS (MCA_COLL_GPU_CUDA ? "rocm" : "cuda")

/* Bits of ucs_memory_type_t. */
enum {
    HOST_MEMORY = 1 << 0,
    OUR_MEMORY = MCA_COLL_GPU_CUDA ? 1 << 1 : 1 << 3,
    THEIR_MEMORY = MCA_COLL_GPU_CUDA ? 1 << 3 : 1 << 1,
};

static bool takes(const char *pml, const char *accelerator, bool mtl)
{
    return mca_coll_gpu_transport_takes_device_memory(
        &(mca_coll_gpu_transport_t){pml, accelerator, mtl});
}

TEST(ob1_needs_our_vendors_accelerator)
{
    assert_true(takes("ob1", OURS, false));
    assert_false(takes("ob1", THEIRS, false));
    assert_false(takes("ob1", "null", false));
}

TEST(cm_needs_our_vendors_accelerator_and_an_mtl_that_takes_device_memory)
{
    assert_true(takes("cm", OURS, true));
    assert_false(takes("cm", OURS, false));
    assert_false(takes("cm", THEIRS, true));
    assert_false(takes("cm", "null", true));
}

TEST(an_unknown_pml_gets_pinned_memory)
{
    assert_false(takes("yalla", OURS, true));
}

static const char *program; /* the mocks are in a folder beside it */
static void *libraries[2];

void *real_dlopen(const char *name, int flags) __asm__("__real_dlopen");
void *mock_dlopen(const char *name, int flags) __asm__("__wrap_dlopen")
    __attribute__((used, visibility("default")));

static void *load(const char *stem, const char *ending)
{
    const int folder = (int) (strrchr(program, '/') - program);
    char path[4096];

    snprintf(path, sizeof(path), "%.*s/mocks/%s%s.so", folder, program, stem, ending);
    void *library = real_dlopen(path, RTLD_NOW);
    assert_non_null(library);
    return library;
}

/* The linker sends the component's dlopen here (--wrap), since libmpi may link the real UCX. */
void *mock_dlopen(const char *name, int flags)
{
    assert_string_equal(name, "libucp.so.0");
    assert_true(0 != (flags & RTLD_NOLOAD));
    return load("libucp", "");
}

/* Loads the mock, and beside it a library that has the name of one of UCX's GPU modules. */
static mock_ucp_t *load_ucx(const char *vendor, mock_ucp_t settings)
{
    libraries[0] = load("libucp", "");
    libraries[1] = load("libuct_", vendor);

    mock_ucp_t *mock = dlsym(libraries[0], "mock_ucp");
    *mock = settings;
    return mock;
}

static int unload_ucx(void **state)
{
    (void) state;
    for (int i = 0; i < MCA_COLL_GPU_COUNT(libraries) && NULL != libraries[i]; ++i) {
        dlclose(libraries[i]);
        libraries[i] = NULL;
    }
    return 0;
}

TEST(ucx_is_asked_with_the_configuration_of_the_pml)
{
    mock_ucp_t *mock =
        load_ucx(OURS, (mock_ucp_t){.types = HOST_MEMORY, .mpi_types = HOST_MEMORY | OUR_MEMORY});

    assert_true(takes("ucx", "null", false));
    mock->types = HOST_MEMORY | OUR_MEMORY;
    mock->mpi_types = HOST_MEMORY | THEIR_MEMORY;
    assert_false(takes("ucx", OURS, false));
    assert_int_equal(mock->open, 0);
}

TEST(a_ucx_that_fails_gets_pinned_memory)
{
    const char *functions[] = {"ucp_config_read", "ucp_init_version", "ucp_context_query"};
    mock_ucp_t *mock = load_ucx(OURS, (mock_ucp_t){.types = OUR_MEMORY, .mpi_types = OUR_MEMORY});

    for (int i = 0; i < MCA_COLL_GPU_COUNT(functions); ++i) {
        mock->fails = functions[i];
        assert_false(takes("ucx", OURS, false));
        assert_int_equal(mock->open, 0);
    }
}

TEST(a_ucx_without_our_vendors_module_is_not_started)
{
    const mock_ucp_t *mock = load_ucx(THEIRS, (mock_ucp_t){.mpi_types = OUR_MEMORY});

    assert_false(takes("ucx", OURS, false));
    assert_int_equal(mock->starts, 0);
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ob1_needs_our_vendors_accelerator),
        cmocka_unit_test(cm_needs_our_vendors_accelerator_and_an_mtl_that_takes_device_memory),
        cmocka_unit_test(an_unknown_pml_gets_pinned_memory),
        cmocka_unit_test_teardown(ucx_is_asked_with_the_configuration_of_the_pml, unload_ucx),
        cmocka_unit_test_teardown(a_ucx_that_fails_gets_pinned_memory, unload_ucx),
        cmocka_unit_test_teardown(a_ucx_without_our_vendors_module_is_not_started, unload_ucx),
    };

    (void) count;
    program = arguments[0];
    return cmocka_run_group_tests(tests, NULL, NULL);
}
