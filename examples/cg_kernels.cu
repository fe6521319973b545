#if !MCA_COLL_GPU_CUDA
#    include <hip/hip_runtime.h>
#endif

#include "cg_kernels.h"

enum {
    THREADS = 64
};

static __global__ void multiply(int n, int first, int rows, const double *whole, double *product)
{
    for (long i = blockIdx.x * blockDim.x + threadIdx.x; i < rows; i += gridDim.x * blockDim.x) {
        const long row = first + i, far = n / 3;
        product[i] = CG_DIAGONAL * whole[row] - whole[(row + 1) % n] - whole[(row + n - 1) % n]
                     - whole[(row + far) % n] - whole[(row + n - far) % n];
    }
}

/* Each block sums its part of a[i] * b[i], or of a[i] alone where b is null. */
static __global__ void block_sums(int rows, const double *a, const double *b, double *sums)
{
    __shared__ double partial[THREADS];
    double sum = 0;

    for (long i = blockIdx.x * blockDim.x + threadIdx.x; i < rows; i += gridDim.x * blockDim.x) {
        sum += nullptr != b ? a[i] * b[i] : a[i];
    }
    partial[threadIdx.x] = sum;
    __syncthreads();
    if (0 == threadIdx.x) {
        for (int thread = 1; thread < THREADS; ++thread) {
            sum += partial[thread];
        }
        sums[blockIdx.x] = sum;
    }
}

static __global__ void step(int rows, const double *rr, const double *pq, const double *p,
                            const double *q, double *x, double *r)
{
    const double alpha = 0 != *pq ? *rr / *pq : 0;
    for (long i = blockIdx.x * blockDim.x + threadIdx.x; i < rows; i += gridDim.x * blockDim.x) {
        x[i] += alpha * p[i];
        r[i] -= alpha * q[i];
    }
}

static __global__ void turn(int rows, const double *rr, const double *previous_rr, const double *r,
                            double *p)
{
    const double beta = 0 != *previous_rr ? *rr / *previous_rr : 0;
    for (long i = blockIdx.x * blockDim.x + threadIdx.x; i < rows; i += gridDim.x * blockDim.x) {
        p[i] = r[i] + beta * p[i];
    }
}

static int blocks_for(int rows)
{
    const int blocks = rows / THREADS + 1;
    return blocks < CG_MAX_BLOCKS ? blocks : CG_MAX_BLOCKS;
}

void cg_multiply(hipStream_t stream, int n, int first, int rows, const double *whole,
                 double *product)
{
    hipLaunchKernelGGL(multiply, dim3(blocks_for(rows)), dim3(THREADS), 0, stream, n, first, rows,
                       whole, product);
}

void cg_dot(hipStream_t stream, int rows, const double *a, const double *b, double *scratch,
            double *sum)
{
    const int blocks = blocks_for(rows);
    const double *sums = scratch, *none = nullptr;

    hipLaunchKernelGGL(block_sums, dim3(blocks), dim3(THREADS), 0, stream, rows, a, b, scratch);
    hipLaunchKernelGGL(block_sums, dim3(1), dim3(THREADS), 0, stream, blocks, sums, none, sum);
}

void cg_step(hipStream_t stream, int rows, const double *rr, const double *pq, const double *p,
             const double *q, double *x, double *r)
{
    hipLaunchKernelGGL(step, dim3(blocks_for(rows)), dim3(THREADS), 0, stream, rows, rr, pq, p, q,
                       x, r);
}

void cg_turn(hipStream_t stream, int rows, const double *rr, const double *previous_rr,
             const double *r, double *p)
{
    hipLaunchKernelGGL(turn, dim3(blocks_for(rows)), dim3(THREADS), 0, stream, rows, rr,
                       previous_rr, r, p);
}
