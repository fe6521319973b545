#include "device/hip_copies.h"

#include "device/runtime.h"

#if !MCA_COLL_GPU_CUDA

#    include "device/loads.h"
#    include "opal/util/argv.h"

#    include <dlfcn.h>
#    include <hsa/hsa_ext_amd.h>
#    include <stdatomic.h>
#    include <string.h>

typedef __typeof__(hsa_amd_pointer_info) *pointer_info_t;

static int list_hsa_libraries(struct dl_phdr_info *info, size_t size, void *paths)
{
    (void) size;
    if (NULL != strstr(info->dlpi_name, "libhsa-runtime64")) {
        opal_argv_append_nosize(paths, info->dlpi_name);
    }
    return 0;
}

/* The last copy of HSA that is not ours, or NULL. Its handle stays open, so that it is not
 * unloaded. */
static pointer_info_t find_other_copy(void)
{
    pointer_info_t other = NULL;
    char **paths = NULL;

    dl_iterate_phdr(list_hsa_libraries, &paths);
    for (char **path = paths; NULL != path && NULL != *path; ++path) {
        void *library = dlopen(*path, RTLD_LAZY | RTLD_NOLOAD);
        const pointer_info_t theirs =
            NULL != library ? dlsym(library, "hsa_amd_pointer_info") : NULL;

        other = NULL != theirs && hsa_amd_pointer_info != theirs ? theirs : other;
    }
    opal_argv_free(paths);
    return other;
}

static const char *library_of(pointer_info_t function)
{
    Dl_info info;

    return 0 != dladdr(function, &info) ? info.dli_fname : "unknown";
}

void mca_coll_gpu_warn_of_other_runtime(void)
{
    static atomic_ullong loads_seen;
    static _Atomic(pointer_info_t) other;
    static atomic_bool warned;
    const unsigned long long loads = mca_coll_gpu_load_count();

    if (loads != loads_seen) {
        other = find_other_copy();
        loads_seen = loads;
    }
    const pointer_info_t ask = warned ? NULL : other;
    hsa_amd_pointer_info_t info = {.size = sizeof(info)};

    if (NULL != ask && HSA_STATUS_ERROR_NOT_INITIALIZED != ask(&info, &info, NULL, NULL, NULL)
        && !atomic_exchange(&warned, true) && 0 == OMPI_PROC_MY_NAME->vpid) {
        mca_coll_gpu_help("two runtimes", library_of(ask), library_of(hsa_amd_pointer_info));
    }
}

#endif
