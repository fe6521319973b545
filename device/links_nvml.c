/* NVLinks, from the driver's management library, which sees GPUs that CUDA has hidden. */
#include "device/links.h"

#if MCA_COLL_GPU_CUDA

#    include <dlfcn.h>
#    include <pthread.h>
#    include <stdio.h>

/* Not every toolkit has NVML's header, so this is the little that we use. 0 is success. */
enum {
    MAX_LINKS = 36,
    TO_SWITCH = 2,
    LINK_STATE_FIELD = 165,
};

typedef struct {
    char short_id[16];
    unsigned domain, bus, device, chip, board;
    char id[32];
} remote_t;

typedef struct {
    unsigned field, link;
    long long time, latency;
    int type, status;
    union {
        unsigned number;
        double widest;
    } value;
} field_t;

static struct {
    int (*find)(const char *id, void **gpu);
    int (*is_up)(void *gpu, unsigned link, int *up);
    int (*remote)(void *gpu, unsigned link, remote_t *remote);
    int (*remote_type)(void *gpu, unsigned link, int *type);
    int (*read_fields)(void *gpu, int count, field_t *fields);
    bool usable;
} nvml;

static void load(void)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);

    if (NULL != library) {
        int (*start)(void) = dlsym(library, "nvmlInit_v2");

        nvml.find = dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2");
        nvml.is_up = dlsym(library, "nvmlDeviceGetNvLinkState");
        nvml.remote = dlsym(library, "nvmlDeviceGetNvLinkRemotePciInfo_v2");
        nvml.remote_type = dlsym(library, "nvmlDeviceGetNvLinkRemoteDeviceType");
        nvml.read_fields = dlsym(library, "nvmlDeviceGetFieldValues");
        nvml.usable = NULL != start && NULL != nvml.find && NULL != nvml.is_up
                      && NULL != nvml.remote && NULL != nvml.remote_type && 0 == start();
    }
}

/* From sm_90 the state is a field, and the older call may fail. Older GPUs have only the call. */
static bool link_is_up(void *gpu, unsigned link)
{
    field_t state = {.field = LINK_STATE_FIELD, .link = link};
    int up = 0;

    if (NULL != nvml.read_fields && 0 == nvml.read_fields(gpu, 1, &state) && 0 == state.status) {
        return 1 == state.value.number;
    }
    return 0 == nvml.is_up(gpu, link, &up) && 0 != up;
}

void mca_coll_gpu_fabric_between(mca_coll_gpu_pci_t a, mca_coll_gpu_pci_t b,
                                 mca_coll_gpu_link_t *link)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    uint8_t direct = 0, switched = 0;
    char id[32];
    void *gpu;

    pthread_once(&once, load);
    snprintf(id, sizeof(id), "%08x:%02x:%02x.%x", a.domain, a.bus, a.device, a.function);
    if (!nvml.usable || 0 != nvml.find(id, &gpu)) {
        return;
    }
    for (unsigned i = 0; i < MAX_LINKS; ++i) {
        int type = 0;
        remote_t remote;

        if (!link_is_up(gpu, i)) {
            continue;
        }
        if (0 == nvml.remote_type(gpu, i, &type) && TO_SWITCH == type) {
            ++switched;
        } else if (0 == nvml.remote(gpu, i, &remote)) {
            direct += remote.domain == b.domain && remote.bus == b.bus && remote.device == b.device;
        }
    }
    if (switched > 0) {
        *link = (mca_coll_gpu_link_t){MCA_COLL_GPU_LINK_SWITCH, switched};
    } else if (direct > 0) {
        *link = (mca_coll_gpu_link_t){MCA_COLL_GPU_LINK_FABRIC, direct};
    }
}

#endif
