#include "net/transport.h"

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

/* UCX may have its GPU module and yet be told not to use it, so a context of our own is asked. It
 * reads the same settings as the PML's. */
static bool ucx_takes_device_memory(void)
{
    void *ucp = dl_iterate_phdr(is_named, MCA_COLL_GPU_CUDA ? "libuct_cuda" : "libuct_rocm")
                    ? dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD)
                    : NULL;
    if (NULL == ucp) {
        return false;
    }
    void (*version)(unsigned *, unsigned *, unsigned *) = dlsym(ucp, "ucp_get_version");
    int (*start)(unsigned, unsigned, const ucx_params_t *, const void *, void **) =
        dlsym(ucp, "ucp_init_version");
    int (*query)(void *, ucx_attributes_t *) = dlsym(ucp, "ucp_context_query");
    void (*end)(void *) = dlsym(ucp, "ucp_cleanup");
    const ucx_params_t params = {.fields = UCX_FIELD_FEATURES, .features = UCX_FEATURE_TAG};
    ucx_attributes_t attributes = {.fields = UCX_FIELD_MEMORY_TYPES};
    unsigned major, minor, patch;
    void *context;

    version(&major, &minor, &patch);
    if (0 == start(major, minor, &params, NULL, &context)) {
        query(context, &attributes);
        end(context);
    }
    dlclose(ucp);
    return 0 != (attributes.memory_types & UCX_OUR_MEMORY);
}

static bool open_mpi_takes_device_memory(void)
{
    const int index =
        MCA_COLL_GPU_CUDA ? mca_base_var_find("opal", "opal", NULL, "cuda_support") : -1;
    const bool *value = NULL;

    return index >= 0 && OPAL_SUCCESS == mca_base_var_get_value(index, &value, NULL, NULL)
           && *value;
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
    } else if (0 == strcmp(pml, "ucx")) {
        answer = ucx_takes_device_memory();
    } else {
        answer = 0 == strcmp(pml, "ob1") && open_mpi_takes_device_memory();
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
