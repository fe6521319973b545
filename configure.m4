dnl Finds the GPU runtime. Open MPI's autogen.pl reads this file when the directory is
dnl ompi/mca/coll/gpu; configure.ac reads it when the component is built alone.

dnl COLL_GPU_ASK_ROOT(runtime, compiler with its options, header)
dnl Sets coll_gpu_root to the directory above the compiler's own headers, and coll_gpu_runtime if it
dnl has them. The compiler's path does not tell, since that may be a wrapper's. ROCm 5 reaches the
dnl header through a stub of the same name, so the last one counts.
AC_DEFUN([COLL_GPU_ASK_ROOT], [
    AC_MSG_CHECKING([where the headers of $1 are])
    echo '[#]include <$3>' > conftest.cu
    coll_gpu_root=`$2 -M conftest.cu 2>&AS_MESSAGE_LOG_FD | tr ' ' '\012' | sed -n 's|/$3$|/..|p' | tail -n 1`
    rm -f conftest.cu
    AS_IF([test -n "$coll_gpu_root" && coll_gpu_root=`cd -P "$coll_gpu_root" && pwd`],
          [coll_gpu_runtime=$1])
    AC_MSG_RESULT([${coll_gpu_root:-nowhere}])
])

dnl COLL_GPU_TRY_ROCM(prefix, or empty to search)
AC_DEFUN([COLL_GPU_TRY_ROCM], [
    AS_IF([test -n "$1"],
          [coll_gpu_search="$1/bin"],
          [coll_gpu_search="${ROCM_PATH:-/opt/rocm}/bin$PATH_SEPARATOR$PATH"])
    AC_PATH_PROG([HIPCC], [hipcc], [], [$coll_gpu_search])
    AS_IF([test -n "$HIPCC"], [
        dnl hipcc may prefer an nvcc that it finds.
        export HIP_PLATFORM=amd
        coll_gpu_GPUCC="env HIP_PLATFORM=amd $HIPCC"
        coll_gpu_GPUFLAGS="-x hip -std=c++17 -O3 -fPIC -fvisibility=hidden -ffp-contract=off"
        coll_gpu_archs=$with_gpu_arch
        AS_IF([test -z "$coll_gpu_archs"], [
            AC_MSG_CHECKING([which AMD GPUs $HIPCC compiles for])
            echo > conftest.hip
            for coll_gpu_arch in gfx90a gfx942 gfx950; do
                AS_IF(["$HIPCC" --offload-arch=$coll_gpu_arch -c conftest.hip -o conftest.o >&AS_MESSAGE_LOG_FD 2>&1],
                      [coll_gpu_archs="$coll_gpu_archs $coll_gpu_arch"])
            done
            rm -f conftest.hip conftest.o
            AC_MSG_RESULT([${coll_gpu_archs:-none}])])
        for coll_gpu_arch in `echo "$coll_gpu_archs" | tr , ' '`; do
            coll_gpu_GPUFLAGS="$coll_gpu_GPUFLAGS --offload-arch=$coll_gpu_arch"
        done
        dnl Headers beside hipcc come first: left to itself, it prefers the distribution's.
        coll_gpu_root=`dirname "$HIPCC"`
        coll_gpu_root=`dirname "$coll_gpu_root"`
        AS_IF([test -z "$coll_gpu_archs"], [],
              [test -f "$coll_gpu_root/include/hip/hip_runtime_api.h"], [coll_gpu_runtime=rocm],
              [COLL_GPU_ASK_ROOT([rocm], [$coll_gpu_GPUCC $coll_gpu_GPUFLAGS --cuda-host-only], [hip/hip_runtime_api.h])])
        coll_gpu_CPPFLAGS="-D__HIP_PLATFORM_AMD__=1"
        coll_gpu_LDFLAGS=
        AS_IF([test "$coll_gpu_root" != /usr],
              [coll_gpu_CPPFLAGS="$coll_gpu_CPPFLAGS -isystem $coll_gpu_root/include"
               coll_gpu_LDFLAGS="-L$coll_gpu_root/lib -Wl,-rpath,$coll_gpu_root/lib"])
        coll_gpu_LIBS="-lamdhip64 -lhsa-runtime64 -lstdc++ -ldl"])
])

dnl COLL_GPU_TRY_CUDA(prefix, or empty to search)
dnl The runtime is linked statically, so the component loads on a node with no driver, and its
dnl last error is separate from the application's.
AC_DEFUN([COLL_GPU_TRY_CUDA], [
    AS_IF([test -n "$1"],
          [coll_gpu_search="$1/bin"],
          [coll_gpu_search="$PATH$PATH_SEPARATOR${CUDA_HOME:-/usr/local/cuda}/bin"])
    AC_PATH_PROG([NVCC], [nvcc], [], [$coll_gpu_search])
    AS_IF([test -n "$NVCC"], [
        COLL_GPU_ASK_ROOT([cuda], ["$NVCC"], [cuda_runtime_api.h])
        coll_gpu_CPPFLAGS="-DMCA_COLL_GPU_CUDA=1"
        coll_gpu_LDFLAGS=
        AS_IF([test "$coll_gpu_root" != /usr],
              [coll_gpu_CPPFLAGS="$coll_gpu_CPPFLAGS -isystem $coll_gpu_root/include"
               coll_gpu_LDFLAGS="-L$coll_gpu_root/lib64 -L$coll_gpu_root/lib"])
        coll_gpu_LIBS="-lcudart_static -lstdc++ -ldl -lrt -lpthread"
        coll_gpu_GPUCC="$NVCC"
        coll_gpu_GPUFLAGS="-std=c++17 -O3 --fmad=false --compiler-options=-fPIC,-fvisibility=hidden"
        for coll_gpu_arch in `echo "${with_gpu_arch:-sm_80,sm_90}" | tr , ' ' | sed s/sm_//g`; do
            coll_gpu_GPUFLAGS="$coll_gpu_GPUFLAGS -gencode=arch=compute_$coll_gpu_arch,code=sm_$coll_gpu_arch"
        done
        dnl PTX for the last one, which the driver compiles for newer cards.
        coll_gpu_GPUFLAGS="$coll_gpu_GPUFLAGS -gencode=arch=compute_$coll_gpu_arch,code=compute_$coll_gpu_arch"])
])

dnl Sets coll_gpu_runtime to rocm, cuda or none.
AC_DEFUN([COLL_GPU_FIND_RUNTIME], [
    AC_ARG_WITH([gpu-arch], [AS_HELP_STRING([--with-gpu-arch=LIST],
        [GPUs to compile coll/gpu for (default: sm_80,sm_90, or those of gfx90a,gfx942,gfx950 that hipcc knows)])])
    coll_gpu_runtime=none
    coll_gpu_rocm=`echo "$with_rocm" | sed 's/^yes$//'`
    coll_gpu_cuda=`echo "$with_cuda" | sed 's/^yes$//'`
    AS_IF([test -n "$with_rocm" && test "$with_rocm" != no], [coll_gpu_order=rocm],
          [test -n "$with_cuda" && test "$with_cuda" != no], [coll_gpu_order=cuda],
          [test -e /dev/nvidiactl], [coll_gpu_order="cuda rocm"],
          [coll_gpu_order="rocm cuda"])
    for coll_gpu_try in $coll_gpu_order; do
        AS_CASE([$coll_gpu_runtime:$coll_gpu_try],
                [none:rocm], [AS_IF([test "$with_rocm" != no], [COLL_GPU_TRY_ROCM([$coll_gpu_rocm])])],
                [none:cuda], [AS_IF([test "$with_cuda" != no], [COLL_GPU_TRY_CUDA([$coll_gpu_cuda])])])
    done
])

AC_DEFUN([COLL_GPU_SUBSTITUTE], [
    AC_SUBST([coll_gpu_CPPFLAGS])
    AC_SUBST([coll_gpu_LDFLAGS])
    AC_SUBST([coll_gpu_LIBS])
    AC_SUBST([coll_gpu_GPUCC])
    AC_SUBST([coll_gpu_GPUFLAGS])
    AM_CONDITIONAL([COLL_GPU_STANDALONE], [test "$coll_gpu_standalone" = yes])
    AM_CONDITIONAL([COLL_GPU_EMULATOR], [test "$coll_gpu_runtime" = emulator])
])

dnl MCA_ompi_coll_gpu_CONFIG(action if it can be built, action if not)
AC_DEFUN([MCA_ompi_coll_gpu_CONFIG], [
    AC_CONFIG_FILES([ompi/mca/coll/gpu/Makefile])
    COLL_GPU_FIND_RUNTIME
    COLL_GPU_SUBSTITUTE
    AS_IF([test "$coll_gpu_runtime" != none], [$1], [$2])
])
