#include "net/transport.h"

#include "base/accelerator.h"
#include "base/messages.h"
#include "base/params.h"
#include "device/vendor.h"
#include "ompi/mca/pml/base/base.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <string.h>

/* The little of UCX's stable interface that we use, so that the build needs no UCX. Its structures
 * begin with a mask of the fields that are there. */
enum {
    UCX_FIELD_FEATURES = 1 << 0,
    UCX_FEATURE_TAG = 1 << 0,
    UCX_FIELD_MEMORY_TYPES = 1 << 2,
    UCX_OUR_MEMORY = MCA_COLL_GPU_CUDA ? 1 << 1 : 1 << 3,
};

typedef int8_t ucx_status_t; /* a packed enum, 0 for success */

typedef struct {
    uint64_t fields, features, unused[30];
} ucx_params_t;

typedef struct {
    uint64_t fields;
    size_t request_size;
    int thread_mode;
    uint64_t memory_types, unused[28];
} ucx_attributes_t;

static int is_named(struct dl_phdr_info *library, size_t size, void *name)
{
    (void) size;
    return NULL != strstr(library->dlpi_name, name);
}

/* The kinds of memory that a context handles if it is configured as the PML's is: by UCX_*, and
 * above those by MPI_UCX_*. None if UCX fails to say. */
static uint64_t ucx_memory_types(void *ucp)
{
    void (*version)(unsigned *, unsigned *, unsigned *) = dlsym(ucp, "ucp_get_version");
    ucx_status_t (*read_config)(const char *, const char *, void **) =
        dlsym(ucp, "ucp_config_read");
    void (*release_config)(void *) = dlsym(ucp, "ucp_config_release");
    ucx_status_t (*start)(unsigned, unsigned, const ucx_params_t *, const void *, void **) =
        dlsym(ucp, "ucp_init_version");
    ucx_status_t (*query)(void *, ucx_attributes_t *) = dlsym(ucp, "ucp_context_query");
    void (*end)(void *) = dlsym(ucp, "ucp_cleanup");
    const ucx_params_t params = {.fields = UCX_FIELD_FEATURES, .features = UCX_FEATURE_TAG};
    ucx_attributes_t attributes = {.fields = UCX_FIELD_MEMORY_TYPES};
    unsigned major, minor, patch;
    void *config, *context;
    uint64_t types = 0;

    if (NULL == version || NULL == read_config || NULL == release_config || NULL == start
        || NULL == query || NULL == end || 0 != read_config("MPI", NULL, &config)) {
        return 0;
    }
    version(&major, &minor, &patch);
    if (0 == start(major, minor, &params, config, &context)) {
        types = 0 == query(context, &attributes) ? attributes.memory_types : 0;
        end(context);
    }
    release_config(config);
    return types;
}

/* UCX may have its GPU module and yet be told not to use it, so a context of our own is asked. */
static bool ucx_takes_device_memory(void)
{
    void *ucp = dl_iterate_phdr(is_named, MCA_COLL_GPU_CUDA ? "libuct_cuda" : "libuct_rocm")
                    ? dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD)
                    : NULL;
    if (NULL == ucp) {
        return false;
    }
    const uint64_t types = ucx_memory_types(ucp);

    dlclose(ucp);
    return 0 != (types & UCX_OUR_MEMORY);
}

/* UCX recognises device memory by itself. The other two rely on Open MPI's accelerator. If its MTL
 * cannot take device memory, cm allocates and copies for each message, and our pinned memory is the
 * faster way. */
bool mca_coll_gpu_transport_takes_device_memory(const mca_coll_gpu_transport_t *transport)
{
    if (0 == strcmp(transport->pml, "ucx")) {
        return ucx_takes_device_memory();
    }
    return 0 == strcmp(transport->accelerator, MCA_COLL_GPU_CUDA ? "cuda" : "rocm")
           && (0 == strcmp(transport->pml, "ob1")
               || (0 == strcmp(transport->pml, "cm") && transport->mtl_takes_device_memory));
}

const char *mca_coll_gpu_pml_name(void)
{
    return mca_pml_base_selected_component.pmlm_version.mca_component_name;
}

static bool answer;

static void detect(void)
{
    const char *pml = mca_coll_gpu_pml_name();

    if (MCA_COLL_GPU_DETECT != mca_coll_gpu_params.net_device_buffers) {
        answer = 0 != mca_coll_gpu_params.net_device_buffers;
    } else {
        const mca_coll_gpu_transport_t transport = {pml, mca_coll_gpu_accelerator_name(),
                                                    0 == strcmp(pml, "cm")
                                                        && mca_coll_gpu_mtl_takes_device_memory()};

        answer = mca_coll_gpu_transport_takes_device_memory(&transport);
    }
    MCA_COLL_GPU_TRACE(0 == OMPI_PROC_MY_NAME->vpid ? 1 : 2, "pml/%s gets %s", pml,
                       answer ? "device pointers" : "chunks of pinned memory");
}

bool mca_coll_gpu_pml_takes_device_memory(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, detect);
    return answer;
}
