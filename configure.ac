dnl Builds the component alone, against an installed Open MPI.
AC_PREREQ([2.69])
AC_INIT([coll-gpu], [0.1.0])
AC_CONFIG_SRCDIR([coll_gpu_component.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([build-aux/m4])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar])
AM_SILENT_RULES([yes])
AM_MAINTAINER_MODE([enable])
m4_include([configure.m4])

AC_PROG_CC
AC_PROG_CXX
LT_INIT([disable-static])
coll_gpu_standalone=yes

dnl Open MPI
AC_ARG_VAR([MPICC], [Open MPI's C compiler wrapper])
AC_PATH_PROG([MPICC], [mpicc])
AS_IF([test -z "$MPICC" || ! "$MPICC" --showme:version >/dev/null 2>&1],
      [AC_MSG_ERROR([no mpicc of Open MPI found. Install it (Debian: libopenmpi-dev) or set MPICC.])])
AC_PATH_PROG([OMPI_INFO], [ompi_info], [], [`dirname "$MPICC"`$PATH_SEPARATOR$PATH])
MPI_CPPFLAGS=
for dir in `"$MPICC" --showme:incdirs`; do
    AS_IF([test "$dir" != /usr/include], [MPI_CPPFLAGS="$MPI_CPPFLAGS -isystem $dir"])
    AS_IF([test -d "$dir/openmpi"], [MPI_CPPFLAGS="$MPI_CPPFLAGS -isystem $dir/openmpi"])
done
MPI_LIBS=`"$MPICC" --showme:link`
AC_SUBST([MPI_CPPFLAGS])
AC_SUBST([MPI_LIBS])

saved_CPPFLAGS=$CPPFLAGS
CPPFLAGS="$CPPFLAGS $MPI_CPPFLAGS"
AC_MSG_CHECKING([for Open MPI's internal headers])
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include "ompi_config.h"
#include "ompi/communicator/communicator.h"]])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     AC_MSG_ERROR([this Open MPI lacks its internal headers. Install them (Debian: libopenmpi-dev), or build Open MPI with --with-devel-headers.])])
CPPFLAGS=$saved_CPPFLAGS

dnl Without --prefix the component goes where Open MPI looks for it.
AS_IF([test "$prefix" = NONE && test -n "$OMPI_INFO"],
      [ompilibdir=`"$OMPI_INFO" --path pkglibdir --parsable | cut -d: -f3`],
      [ompilibdir='${libdir}/openmpi'])
AC_SUBST([ompilibdir])
AC_SUBST([ompidatadir], ['${datadir}/openmpi'])

dnl The GPU runtime
AC_ARG_WITH([rocm], [AS_HELP_STRING([--with-rocm@<:@=DIR@:>@], [build for AMD GPUs])])
AC_ARG_WITH([cuda], [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@], [build for NVIDIA GPUs])])
AC_ARG_ENABLE([emulator], [AS_HELP_STRING([--enable-emulator],
    [build for the GPU emulator in test/emulator; such a build cannot be installed])])
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "${with_rocm:-no}" != no && test "${with_cuda:-no}" != no],
      [AC_MSG_ERROR([--with-rocm and --with-cuda exclude each other: a build serves one runtime.])])

WARNINGS="-Wall -Wextra -Wshadow"
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

AS_IF([test "$enable_emulator" = yes], [
    coll_gpu_runtime=emulator
    coll_gpu_CPPFLAGS="-D__HIP_PLATFORM_AMD__=1"
    coll_gpu_LIBS="-lstdc++ -ldl"
    coll_gpu_GPUCC=$CXX
    coll_gpu_GPUFLAGS='-x c++ -std=c++17 -fPIC -fvisibility=hidden -ffp-contract=off $(CXXFLAGS) -I$(srcdir)/test/emulator/include'
], [COLL_GPU_FIND_RUNTIME])
AS_IF([test "$coll_gpu_runtime" = none],
      [AC_MSG_ERROR([no working GPU compiler found. Install ROCm's hipcc (Debian: hipcc and libamdhip64-dev) or CUDA's nvcc, or name its directory with --with-rocm=DIR or --with-cuda=DIR.])])

saved_CPPFLAGS=$CPPFLAGS
CPPFLAGS="$CPPFLAGS $coll_gpu_CPPFLAGS"
AS_IF([test "$coll_gpu_runtime" = cuda],
      [AC_CHECK_HEADER([cuda_runtime_api.h], [], [AC_MSG_ERROR([CUDA's headers are not beside $NVCC.])])
       coll_gpu_GPUFLAGS="$coll_gpu_GPUFLAGS --compiler-options=-Wall,-Wextra"
       AS_IF([test "$enable_werror" = yes],
             [coll_gpu_GPUFLAGS="$coll_gpu_GPUFLAGS --Werror=all-warnings"])],
      [AC_CHECK_HEADER([hip/hip_runtime_api.h], [], [AC_MSG_ERROR([HIP's headers are missing (Debian: libamdhip64-dev).])])
       AC_CHECK_HEADER([hsa/hsa_ext_amd.h], [], [AC_MSG_ERROR([HSA's headers are missing (Debian: libhsa-runtime-dev).])])
       coll_gpu_GPUFLAGS="$coll_gpu_GPUFLAGS $WARNINGS"])
CPPFLAGS=$saved_CPPFLAGS

COLL_GPU_SUBSTITUTE
AM_CONDITIONAL([MCA_BUILD_ompi_coll_gpu_DSO], [true])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
AC_MSG_NOTICE([coll/gpu: runtime $coll_gpu_runtime, component directory $ompilibdir])
