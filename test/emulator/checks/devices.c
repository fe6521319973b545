/*
 * The node as a process sees it: visibility, identity, links and reset.
 */
#include "harness.h"

#include <hsa/hsa_ext_amd.h>
#include <pthread.h>
#include <unistd.h>

TEST(visibility_hides_and_renumbers_gpus)
{
    int count;
    setenv("ROCR_VISIBLE_DEVICES", "3,1,2", 1);
    setenv("HIP_VISIBLE_DEVICES", "2,0", 1);
    OK(hipGetDeviceCount(&count));
    CHECK(2 == count && 2 == emu_physical_gpu(0) && 3 == emu_physical_gpu(1));
    CHECK(hipErrorInvalidDevice == hipSetDevice(2));
    CHECK(hipErrorInvalidDevice == hipDeviceCanAccessPeer(&count, 0, 2));
    device_buffer(1);
    CHECK(1 << 3 == emu_used_gpus());
}

TEST(a_process_may_see_no_gpu)
{
    int count = -1;
    setenv("ROCR_VISIBLE_DEVICES", "", 1);
    CHECK(hipErrorNoDevice == hipGetDeviceCount(&count) && 0 == count);
}

TEST(the_link_matrix_decides_peer_access)
{
    int can;
    uint32_t type, hops;
    setenv("COLL_GPU_EMU_LINKS", ".2p./2.../p.../....", 1);
    OK(hipExtGetLinkTypeAndHopCount(0, 1, &type, &hops));
    CHECK(HSA_AMD_LINK_INFO_TYPE_XGMI == type && 1 == hops);
    OK(hipExtGetLinkTypeAndHopCount(0, 2, &type, &hops));
    CHECK(HSA_AMD_LINK_INFO_TYPE_PCIE == type);
    OK(hipDeviceEnablePeerAccess(2, 0));
    CHECK(hipErrorPeerAccessAlreadyEnabled == hipDeviceEnablePeerAccess(2, 0));
    OK(hipDeviceCanAccessPeer(&can, 0, 3));
    CHECK(!can && hipErrorInvalidDevice == hipDeviceEnablePeerAccess(3, 0));
}

TEST(partitions_differ_only_in_pci_function)
{
    char bus_ids[2][16];
    hipUUID uuids[2];
    setenv("COLL_GPU_EMU_PARTITIONS", "2", 1);
    setenv("COLL_GPU_EMU_RELEASE", "602", 1);
    for (int device = 0; device < 2; device++) {
        OK(hipDeviceGetPCIBusId(bus_ids[device], sizeof(bus_ids[device]), device));
        OK(hipDeviceGetUuid(&uuids[device], device));
    }
    CHECK(0 == memcmp(uuids[0].bytes, uuids[1].bytes, sizeof(uuids->bytes)));
    CHECK(0 == strncmp(bus_ids[0], bus_ids[1], strlen("0000:00:00.")));
    CHECK(0 != strcmp(bus_ids[0], bus_ids[1]));
}

TEST(a_reset_destroys_only_what_is_on_the_current_gpu)
{
    hipStream_t stream;
    uint32_t *kept = device_buffer(1), *lost = device_buffer(0);
    OK(hipStreamCreate(&stream));
    OK(hipDeviceEnablePeerAccess(1, 0));
    OK(hipDeviceReset());
    CHECK(hipErrorInvalidValue == hipFree(lost) && hipErrorInvalidHandle == hipStreamQuery(stream));
    CHECK(hipErrorPeerAccessNotEnabled == hipDeviceDisablePeerAccess(1));
    OK(hipFree(kept));
}

static void stand_still(hipStream_t stream, hipError_t status, void *unused)
{
    (void) stream, (void) status, (void) unused;
    usleep(20000);
}

static void *free_on_thread(void *buffer)
{
    const hipError_t status = hipFree(buffer);
    CHECK(hipSuccess == status || hipErrorInvalidValue == status);
    return NULL;
}

/* Both wait for the GPU, and so go on at the same moment. */
TEST(a_reset_may_meet_a_free_on_another_thread)
{
    for (int round = 0; round < 30; round++) {
        pthread_t thread;
        uint32_t *buffer = device_buffer(0);
        OK(hipStreamAddCallback(NULL, stand_still, NULL, 0));
        CHECK(0 == pthread_create(&thread, NULL, free_on_thread, buffer));
        usleep(5000);
        OK(hipDeviceReset());
        pthread_join(thread, NULL);
        CHECK(0 == emu_device_bytes());
    }
}
