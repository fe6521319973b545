/*
 * The GPU runtime's host interface under HIP's names, for HIP and for CUDA.
 *
 * Needs nothing from Open MPI, so the tools, examples and tests use it too. The build defines
 * MCA_COLL_GPU_CUDA as 1 for CUDA; anything else is HIP.
 */
#ifndef MCA_COLL_GPU_VENDOR_H
#define MCA_COLL_GPU_VENDOR_H

#ifndef MCA_COLL_GPU_CUDA
#    define MCA_COLL_GPU_CUDA 0
#endif

#if MCA_COLL_GPU_CUDA

#    include <cuda_runtime_api.h>

#    define MCA_COLL_GPU_RUNTIME_NAME "CUDA"
#    define MCA_COLL_GPU_STREAM_TYPE "cudaStream_t"
#    define MCA_COLL_GPU_HANDLE_HEAD CUDA_IPC_HANDLE_SIZE

#    define hipError_t cudaError_t
#    define hipEvent_t cudaEvent_t
#    define hipGraph_t cudaGraph_t
#    define hipGraphExec_t cudaGraphExec_t
#    define hipGraphNode_t cudaGraphNode_t
#    define hipIpcMemHandle_t cudaIpcMemHandle_t
#    define hipKernelNodeParams struct cudaKernelNodeParams
#    define hipStream_t cudaStream_t
#    define hipSuccess cudaSuccess
#    define hipErrorAlreadyMapped cudaErrorAlreadyMapped
#    define hipErrorStreamCaptureImplicit cudaErrorStreamCaptureImplicit
#    define hipErrorNotReady cudaErrorNotReady
#    define hipErrorPeerAccessUnsupported cudaErrorPeerAccessUnsupported
#    define hipDeviceGetAttribute cudaDeviceGetAttribute
#    define hipDeviceGetPCIBusId cudaDeviceGetPCIBusId
#    define hipDeviceSynchronize cudaDeviceSynchronize
#    define hipEventCreate cudaEventCreate
#    define hipEventCreateWithFlags cudaEventCreateWithFlags
#    define hipEventDisableTiming cudaEventDisableTiming
#    define hipEventQuery cudaEventQuery
#    define hipEventDestroy cudaEventDestroy
#    define hipEventElapsedTime cudaEventElapsedTime
#    define hipEventRecord cudaEventRecord
#    define hipEventSynchronize cudaEventSynchronize
#    define hipFree cudaFree
#    define hipFreeAsync cudaFreeAsync
#    define hipGetDevice cudaGetDevice
#    define hipGetDeviceCount cudaGetDeviceCount
#    define hipGetErrorString cudaGetErrorString
#    define hipGetLastError cudaGetLastError
#    define hipGraphAddKernelNode cudaGraphAddKernelNode
#    define hipGraphCreate cudaGraphCreate
#    define hipGraphDestroy cudaGraphDestroy
#    define hipGraphExecDestroy cudaGraphExecDestroy
#    define hipGraphExecKernelNodeSetParams cudaGraphExecKernelNodeSetParams
#    define hipGraphInstantiateWithFlags cudaGraphInstantiateWithFlags
#    define hipGraphLaunch cudaGraphLaunch
#    define hipHostGetDevicePointer cudaHostGetDevicePointer
#    define hipHostRegister cudaHostRegister
#    define hipHostRegisterMapped cudaHostRegisterMapped
#    define hipHostRegisterPortable cudaHostRegisterPortable
#    define hipHostUnregister cudaHostUnregister
#    define hipIpcCloseMemHandle cudaIpcCloseMemHandle
#    define hipIpcGetMemHandle cudaIpcGetMemHandle
#    define hipIpcMemLazyEnablePeerAccess cudaIpcMemLazyEnablePeerAccess
#    define hipIpcOpenMemHandle cudaIpcOpenMemHandle
#    define hipLaunchKernel cudaLaunchKernel
#    define hipMalloc cudaMalloc
#    define hipMallocAsync cudaMallocAsync
#    define hipMallocManaged cudaMallocManaged
#    define hipMemAttachGlobal cudaMemAttachGlobal
#    define hipMemGetInfo cudaMemGetInfo
#    define hipMemcpy cudaMemcpy
#    define hipMemcpy2DAsync cudaMemcpy2DAsync
#    define hipMemcpyAsync cudaMemcpyAsync
#    define hipMemcpyDefault cudaMemcpyDefault
#    define hipMemcpyDeviceToDevice cudaMemcpyDeviceToDevice
#    define hipMemcpyDeviceToHost cudaMemcpyDeviceToHost
#    define hipMemcpyHostToDevice cudaMemcpyHostToDevice
#    define hipMemset cudaMemset
#    define hipMemsetAsync cudaMemsetAsync
#    define hipPeekAtLastError cudaPeekAtLastError
#    define hipSetDevice cudaSetDevice
#    define hipStreamAddCallback cudaStreamAddCallback
#    define hipStreamBeginCapture cudaStreamBeginCapture
#    define hipStreamCaptureMode enum cudaStreamCaptureMode
#    define hipStreamCaptureModeGlobal cudaStreamCaptureModeGlobal
#    define hipStreamCaptureModeThreadLocal cudaStreamCaptureModeThreadLocal
#    define hipStreamCaptureStatus enum cudaStreamCaptureStatus
#    define hipStreamCaptureStatusActive cudaStreamCaptureStatusActive
#    define hipStreamCaptureStatusNone cudaStreamCaptureStatusNone
#    define hipStreamDefault cudaStreamDefault
#    define hipStreamEndCapture cudaStreamEndCapture
#    define hipStreamIsCapturing cudaStreamIsCapturing
#    define hipStreamCreateWithFlags cudaStreamCreateWithFlags
#    define hipStreamDestroy cudaStreamDestroy
#    define hipStreamNonBlocking cudaStreamNonBlocking
#    define hipStreamQuery cudaStreamQuery
#    define hipStreamSynchronize cudaStreamSynchronize

#    define hipDeviceAttributeMaxThreadsPerBlock cudaDevAttrMaxThreadsPerBlock
#    define hipDeviceAttributeMultiprocessorCount cudaDevAttrMultiProcessorCount
#    define hipHostFree cudaFreeHost
#    define hipHostMalloc cudaHostAlloc
#    define hipHostMallocDefault cudaHostAllocDefault
#    define hipHostMallocMapped cudaHostAllocMapped
#    define hipHostMallocPortable cudaHostAllocPortable
#    define hipLaunchKernelGGL(kernel, grid, block, shared, stream, ...)                           \
        kernel<<<grid, block, shared, stream>>>(__VA_ARGS__)

/* CUDA's mapped host memory is always coherent. */
#    define hipHostMallocCoherent 0

#else

#    ifndef __HIP_PLATFORM_AMD__
#        define __HIP_PLATFORM_AMD__ 1
#    endif
#    ifdef __HIPCC__
#        include <hip/hip_runtime.h>
#    else
#        include <hip/hip_runtime_api.h>
#    endif

#    define MCA_COLL_GPU_RUNTIME_NAME "HIP"
#    define MCA_COLL_GPU_STREAM_TYPE "hipStream_t"

/* The leading bytes of an IPC handle that name the allocation. Here they are HSA's handle. */
#    define MCA_COLL_GPU_HANDLE_HEAD 32

#endif

#endif
