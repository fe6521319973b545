/* Stands for a profiler's library: NVTX's injection library on CUDA, and ROCTx otherwise. Rank 0
 * prints what it is told, for the driver to judge. */
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPORTED __attribute__((visibility("default")))

static void print(const char *event, uint64_t id, const char *text)
{
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");

    if (NULL == rank || 0 == atoi(rank)) {
        fprintf(stderr, "# profiler: %s %llu %s\n", event, (unsigned long long) id, text);
    }
}

__attribute__((constructor)) static void announce(void)
{
    print("loaded", 0, "");
}

/* A nested range is known by its depth. */
static _Thread_local int depth;

__attribute__((unused)) static int push(const char *text)
{
    print("push", depth, text);
    return depth++;
}

__attribute__((unused)) static int pop(void)
{
    print("pop", --depth, "");
    return depth;
}

__attribute__((unused)) static uint64_t start(const char *text)
{
    static atomic_ullong last;
    const uint64_t id = ++last;

    print("start", id, text);
    return id;
}

__attribute__((unused)) static void stop(uint64_t id)
{
    print("stop", id, "");
}

#if !MCA_COLL_GPU_CUDA

EXPORTED int roctxRangePushA(const char *text) __attribute__((alias("push")));
EXPORTED int roctxRangePop(void) __attribute__((alias("pop")));
EXPORTED uint64_t roctxRangeStartA(const char *text) __attribute__((alias("start")));
EXPORTED void roctxRangeStop(uint64_t id) __attribute__((alias("stop")));

#elif __has_include(<nvtx3/nvToolsExt.h>)

#    define NVTX_NO_IMPL
#    include <nvtx3/nvToolsExt.h>

static nvtxDomainHandle_t create_domain(const char *name)
{
    static int domain;

    print("domain", 0, name);
    return (nvtxDomainHandle_t) &domain;
}

static int push_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    return push(NULL != domain ? event->message.ascii : "in no domain");
}

static int pop_in(nvtxDomainHandle_t domain)
{
    return NULL != domain ? pop() : -1;
}

static nvtxRangeId_t start_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    return start(NULL != domain ? event->message.ascii : "in no domain");
}

static void stop_in(nvtxDomainHandle_t domain, nvtxRangeId_t id)
{
    stop(NULL != domain ? id : 0);
}

EXPORTED int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table)
{
    const NvtxExportTableCallbacks *callbacks = export_table(NVTX_ETID_CALLBACKS);
    NvtxFunctionTable table;
    unsigned size;

    if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size)) {
        return 0;
    }
    *table[NVTX_CBID_CORE2_DomainCreateA] = (NvtxFunctionPointer) create_domain;
    *table[NVTX_CBID_CORE2_DomainRangePushEx] = (NvtxFunctionPointer) push_in;
    *table[NVTX_CBID_CORE2_DomainRangePop] = (NvtxFunctionPointer) pop_in;
    *table[NVTX_CBID_CORE2_DomainRangeStartEx] = (NvtxFunctionPointer) start_in;
    *table[NVTX_CBID_CORE2_DomainRangeEnd] = (NvtxFunctionPointer) stop_in;
    return 1;
}

#endif
