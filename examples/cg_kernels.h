/*
 * The solver's work on one rank's rows. Every pointer is to device memory, scalars included, and
 * every function only queues kernels on the stream. An iteration after the exact answer changes
 * nothing.
 *
 * Row i of the n by n matrix has CG_DIAGONAL in column i, and -1 in the columns at distances 1 and
 * n / 3 on either side, wrapping around. So it is symmetric and positive definite, and a rank
 * needs parts of the vector that lie far from its own rows.
 */
#ifndef CG_KERNELS_H
#define CG_KERNELS_H

#include "device/vendor.h"

enum {
    CG_DIAGONAL = 6,
    CG_MAX_BLOCKS = 2048
};

#ifdef __cplusplus
extern "C" {
#endif

/* product = rows first to first + rows - 1 of the matrix, times the whole vector */
void cg_multiply(hipStream_t stream, int n, int first, int rows, const double *whole,
                 double *product);

/* *sum = a . b, by way of CG_MAX_BLOCKS doubles of scratch */
void cg_dot(hipStream_t stream, int rows, const double *a, const double *b, double *scratch,
            double *sum);

/* x += alpha p and r -= alpha q, where alpha = *rr / *pq */
void cg_step(hipStream_t stream, int rows, const double *rr, const double *pq, const double *p,
             const double *q, double *x, double *r);

/* p = r + beta p, where beta = *rr / *previous_rr */
void cg_turn(hipStream_t stream, int rows, const double *rr, const double *previous_rr,
             const double *r, double *p);

#ifdef __cplusplus
}
#endif

#endif
