/* NVTX is only a header. It loads the library that the profiler names in the environment. */
#include "device/annotations.h"

#if MCA_COLL_GPU_CUDA
#    if __has_include(<nvtx3/nvToolsExt.h>)

#        include <nvtx3/nvToolsExt.h>
#        include <pthread.h>
#        include <stdlib.h>

static nvtxDomainHandle_t domain;

bool mca_coll_gpu_profiler_asks(void)
{
    const char *library = getenv("NVTX_INJECTION64_PATH");

    return NULL != library && '\0' != *library;
}

static void create_domain(void)
{
    domain = nvtxDomainCreateA("coll/gpu");
}

bool mca_coll_gpu_annotations_ready(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, create_domain);
    return true;
}

mca_coll_gpu_annotation_t mca_coll_gpu_annotation_begin(const char *text, bool nested)
{
    const nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                         .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                         .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                         .message.ascii = text};

    if (nested) {
        nvtxDomainRangePushEx(domain, &event);
        return (mca_coll_gpu_annotation_t){.nested = true};
    }
    return (mca_coll_gpu_annotation_t){.id = nvtxDomainRangeStartEx(domain, &event)};
}

void mca_coll_gpu_annotation_end(mca_coll_gpu_annotation_t annotation)
{
    if (annotation.nested) {
        nvtxDomainRangePop(domain);
    } else {
        nvtxDomainRangeEnd(domain, annotation.id);
    }
}

#    else /* The toolkit has been installed without NVTX. */

bool mca_coll_gpu_profiler_asks(void)
{
    return false;
}

bool mca_coll_gpu_annotations_ready(void)
{
    return false;
}

mca_coll_gpu_annotation_t mca_coll_gpu_annotation_begin(const char *text, bool nested)
{
    (void) text;
    return (mca_coll_gpu_annotation_t){.nested = nested};
}

void mca_coll_gpu_annotation_end(mca_coll_gpu_annotation_t annotation)
{
    (void) annotation;
}

#    endif
#endif
