/* The only file that sees OpenBLAS. */
#include <cblas.h>
#include <stdio.h>

#include "train/backends/openblas/cpu.h"

px_status px_blas_open(int *threads, char *description, size_t size, px_error *err) {
    if (openblas_get_parallel() == OPENBLAS_SEQUENTIAL && *threads > 1)
        return px_fail(err, PX_EUNSUPPORTED,
                       "this OpenBLAS is a serial build, which two threads may not call at once; "
                       "install its pthread build, or use one thread");
    openblas_set_num_threads(1);
    /* It has work buffers for twice its own limit on threads, and its idle pool may hold half. */
    const char *config = openblas_get_config(), *limit = strstr(config, "MAX_THREADS=");
    long most = limit ? strtol(strchr(limit, '=') + 1, NULL, 10) : 0;
    if (most > 0 && *threads > most) *threads = (int)most;
    const char *version = config + strcspn(config, "0123456789");
    snprintf(description, size, "OpenBLAS %.*s (%s)", (int)strcspn(version, " "), version,
             openblas_get_corename());
    return PX_OK;
}

void px_sgemm(size_t rows, size_t columns, size_t depth, float alpha, px_matrix a, px_matrix b,
              float beta, float *c, size_t c_stride) {
    /* An OpenMP build keeps the number of threads for each caller. */
    static _Thread_local bool introduced;
    if (!introduced && openblas_get_parallel() == OPENBLAS_OPENMP) openblas_set_num_threads(1);
    introduced = true;
    cblas_sgemm(CblasRowMajor, a.transposed ? CblasTrans : CblasNoTrans,
                b.transposed ? CblasTrans : CblasNoTrans, (blasint)rows, (blasint)columns,
                (blasint)depth, alpha, a.data, (blasint)a.stride, b.data, (blasint)b.stride, beta,
                c, (blasint)c_stride);
}
