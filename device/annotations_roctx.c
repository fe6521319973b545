/*
 * ROCTx has a library for each generation of rocprof. That the process has one loaded is no sign of
 * a profiler, since a program may link it for its own ranges. So we go by the variables that
 * rocprof sets when it is told to trace ranges.
 */
#include "device/annotations.h"

#if !MCA_COLL_GPU_CUDA

#    include <dlfcn.h>
#    include <pthread.h>
#    include <stdlib.h>
#    include <string.h>

static struct {
    int (*push)(const char *text);
    int (*pop)(void);
    uint64_t (*start)(const char *text);
    void (*stop)(uint64_t id);
} roctx;

/* The names of the library that the profiler listens to, and then NULL. NULL if none listens. */
static const char *const *wanted_library(void)
{
    static const char *const of_rocprofv3[] = {"librocprofiler-sdk-roctx.so.1",
                                               "librocprofiler-sdk-roctx.so.0",
                                               "librocprofiler-sdk-roctx.so", NULL};
    static const char *const of_rocprof[] = {"libroctx64.so.4", "libroctx64.so", NULL};
    const char *markers = getenv("ROCPROF_MARKER_API_TRACE"), *domains = getenv("ROCTRACER_DOMAIN");

    if (NULL != markers && 0 == strcmp(markers, "1")) {
        return of_rocprofv3;
    }
    return NULL != domains && NULL != strstr(domains, "roctx") ? of_rocprof : NULL;
}

bool mca_coll_gpu_profiler_asks(void)
{
    return NULL != wanted_library();
}

static void *open_any(const char *const *names, int flags)
{
    void *library = NULL;

    for (; NULL != names && NULL != *names && NULL == library; ++names) {
        library = dlopen(*names, RTLD_LAZY | flags);
    }
    return library;
}

/* A copy that is loaded already comes first, since the profiler may have preloaded it. */
static void load(void)
{
    void *library = open_any(wanted_library(), RTLD_NOLOAD);

    if (NULL != library || NULL != (library = open_any(wanted_library(), 0))) {
        roctx.push = dlsym(library, "roctxRangePushA");
        roctx.pop = dlsym(library, "roctxRangePop");
        roctx.start = dlsym(library, "roctxRangeStartA");
        roctx.stop = dlsym(library, "roctxRangeStop");
    }
}

bool mca_coll_gpu_annotations_ready(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load);
    return NULL != roctx.push && NULL != roctx.pop && NULL != roctx.start && NULL != roctx.stop;
}

mca_coll_gpu_annotation_t mca_coll_gpu_annotation_begin(const char *text, bool nested)
{
    if (nested) {
        roctx.push(text);
        return (mca_coll_gpu_annotation_t){.nested = true};
    }
    return (mca_coll_gpu_annotation_t){.id = roctx.start(text)};
}

void mca_coll_gpu_annotation_end(mca_coll_gpu_annotation_t annotation)
{
    if (annotation.nested) {
        roctx.pop();
    } else {
        roctx.stop(annotation.id);
    }
}

#endif
