dnl Builds the component alone, against an installed Open MPI.
AC_PREREQ([2.69])
AC_INIT([coll-gpu],
    m4_esyscmd_s([sed -n 's/^.define MCA_COLL_GPU_VERSION_[A-Z]*  *//p' base/version.h | paste -sd. -]))
dnl Including the header tells the Autotools to regenerate configure when it changes.
m4_ignore(m4_include([base/version.h]))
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
AC_ARG_WITH([ompi], [AS_HELP_STRING([--with-ompi=DIR],
    [the prefix of the Open MPI to build for (default: that of the mpicc on PATH)])])
AC_ARG_WITH([ompi-source], [AS_HELP_STRING([--with-ompi-source=DIR],
    [the source tree of that Open MPI, for the headers that its installation lacks])])
AC_ARG_VAR([MPICC], [Open MPI's C compiler wrapper])
AS_IF([test "${with_ompi:-yes}" = yes],
      [AC_PATH_PROG([MPICC], [mpicc])],
      [MPICC=$with_ompi/bin/mpicc])
AS_IF([test -z "$MPICC" || ! "$MPICC" --showme:version >/dev/null 2>&1],
      [AC_MSG_ERROR([${MPICC:-mpicc} is missing, or is not Open MPI's. Install Open MPI (Debian: libopenmpi-dev), or name its prefix with --with-ompi=DIR.])])
AC_PATH_PROG([OMPI_INFO], [ompi_info], [], [`dirname "$MPICC"`$PATH_SEPARATOR$PATH])
AC_MSG_CHECKING([which release of Open MPI that is])
OMPI_RELEASE=`"$MPICC" --showme:version 2>&1 | sed -n 's/.*Open MPI \([[0-9.]]*\).*/\1/p'`
AC_MSG_RESULT([$OMPI_RELEASE])
AS_CASE([$OMPI_RELEASE], [4.1.*|5.0.*|6.0.*], [],
        [AC_MSG_ERROR([coll/gpu builds for Open MPI 4.1, 5.0 and 6.0. Install one of those, and name its prefix with --with-ompi=DIR.])])

MPI_CPPFLAGS=
for dir in `"$MPICC" --showme:incdirs`; do
    AS_IF([test "$dir" != /usr/include], [MPI_CPPFLAGS="$MPI_CPPFLAGS -isystem $dir"])
    AS_IF([test -d "$dir/openmpi"], [MPI_CPPFLAGS="$MPI_CPPFLAGS -isystem $dir/openmpi"])
done
AS_CASE([$OMPI_RELEASE], [4.*], [],
        [MPI_CPPFLAGS="$MPI_CPPFLAGS `${PKG_CONFIG:-pkg-config} --cflags-only-I pmix 2>/dev/null | sed 's/-I/-isystem /g'`"])
AS_IF([test -n "$with_ompi_source"], [
    AS_IF([test ! -f "$with_ompi_source/ompi/mca/coll/coll.h"],
          [AC_MSG_ERROR([$with_ompi_source is not a source tree of Open MPI.])])
    source_release=`sed -n 's/^\(major\|minor\|release\)=//p' "$with_ompi_source/VERSION" | paste -sd. -`
    AS_IF([test "$source_release" != "$OMPI_RELEASE"],
          [AC_MSG_ERROR([$with_ompi_source is the source of Open MPI $source_release, and $MPICC belongs to $OMPI_RELEASE.])])
    with_ompi_source=`cd "$with_ompi_source" && pwd`
    for dir in . ompi/include opal/include orte/include; do
        MPI_CPPFLAGS="$MPI_CPPFLAGS -idirafter $with_ompi_source/$dir"
    done])
MPI_LIBS=`"$MPICC" --showme:link`
AC_SUBST([MPI_CPPFLAGS])
AC_SUBST([MPI_LIBS])

dnl COLL_GPU_NEED_HEADERS(what they are, includes, the cure)
m4_define([COLL_GPU_NEED_HEADERS], [
    AC_MSG_CHECKING([for $1])
    AC_COMPILE_IFELSE([AC_LANG_PROGRAM([$2])], [AC_MSG_RESULT([yes])],
                      [AC_MSG_RESULT([no])
                       AC_MSG_ERROR([$1 are missing. $3])])])
saved_CPPFLAGS=$CPPFLAGS
CPPFLAGS="$CPPFLAGS $MPI_CPPFLAGS -D_GNU_SOURCE -I$srcdir -idirafter $srcdir/base/missing"
COLL_GPU_NEED_HEADERS([the configuration headers of Open MPI], [[#include "ompi_config.h"]],
    [Install them (Debian: libopenmpi-dev), build Open MPI with --with-devel-headers, or give --with-ompi-source a source tree that is configured as this Open MPI was.])
AS_CASE([$OMPI_RELEASE], [4.*], [],
    [COLL_GPU_NEED_HEADERS([the headers of PMIx], [[#include <pmix.h>]],
        [Install them and pkg-config (Debian: libpmix-dev and pkg-config), or add their directory to CPPFLAGS.])])
COLL_GPU_NEED_HEADERS([some internal headers of Open MPI], [[#include "base/compat.h"]],
    [Get the source of Open MPI $OMPI_RELEASE (Debian: apt-get source openmpi), and name it with --with-ompi-source=DIR.])
CPPFLAGS=$saved_CPPFLAGS

dnl Without --prefix the component goes where Open MPI looks for it.
AS_IF([test -n "$OMPI_INFO"], [ompi_components=`"$OMPI_INFO" --path pkglibdir --parsable | cut -d: -f3`])
AS_IF([test "$prefix" = NONE && test -n "$ompi_components"],
      [ompilibdir=$ompi_components],
      [ompilibdir='${libdir}/openmpi'])
AC_ARG_WITH([component-dir], [AS_HELP_STRING([--with-component-dir=DIR],
    [where to install the component (default: among Open MPI's own, or with --prefix, LIBDIR/openmpi)])],
    [ompilibdir=$withval])
AC_ARG_WITH([modulefile-dir], [AS_HELP_STRING([--with-modulefile-dir=DIR],
    [where to install the environment module coll-gpu (default: DATADIR/modulefiles)])],
    [modulefiledir=$withval], [modulefiledir='${datadir}/modulefiles'])
AS_CASE([$modulefiledir], [yes|no|""], [AC_MSG_ERROR([--with-modulefile-dir needs a directory.])])
AC_SUBST([modulefiledir])
AC_SUBST([OMPI_RELEASE])
AC_SUBST([ompi_components])
AC_SUBST([ompilibdir])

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
    coll_gpu_LIBS="-lstdc++ -lm -ldl"
    coll_gpu_GPUCC=$CXX
    coll_gpu_GPUFLAGS='-x c++ -std=c++17 -fPIC -fvisibility=hidden -ffp-contract=off $(CXXFLAGS) -I$(srcdir)/test/emulator/include'
], [COLL_GPU_FIND_RUNTIME])
AS_IF([test "$coll_gpu_runtime" = none],
      [AC_MSG_ERROR([no working GPU compiler found. Install ROCm's hipcc (Debian: hipcc and libamdhip64-dev) or CUDA's nvcc, or name its directory with --with-rocm=DIR or --with-cuda=DIR. If one was found above, config.log has its complaint.])])

saved_CPPFLAGS=$CPPFLAGS
CPPFLAGS="$CPPFLAGS $coll_gpu_CPPFLAGS"
AS_IF([test "$coll_gpu_runtime" = cuda],
      [AC_CHECK_HEADER([cuda_runtime_api.h], [], [AC_MSG_ERROR([$CC cannot use the headers of $NVCC. config.log says why.])])
       coll_gpu_GPUFLAGS="$coll_gpu_GPUFLAGS --compiler-options=-Wall,-Wextra"
       AS_IF([test "$enable_werror" = yes],
             [coll_gpu_GPUFLAGS="$coll_gpu_GPUFLAGS --Werror=all-warnings"])],
      [AC_CHECK_HEADER([hip/hip_runtime_api.h], [], [AC_MSG_ERROR([HIP's headers are missing (Debian: libamdhip64-dev).])])
       AC_CHECK_HEADER([hsa/hsa_ext_amd.h], [], [AC_MSG_ERROR([HSA's headers are missing (Debian: libhsa-runtime-dev).])])
       coll_gpu_GPUFLAGS="$coll_gpu_GPUFLAGS $WARNINGS"])
CPPFLAGS=$saved_CPPFLAGS

dnl A short call passes through a dozen files, so inlining across them saves a measurable part of it.
AS_IF([test "$coll_gpu_runtime" != emulator], [
    AC_MSG_CHECKING([whether $CC optimises at link time])
    saved_CFLAGS=$CFLAGS
    CFLAGS="-flto=auto $CFLAGS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([], [])], [LTO_CFLAGS=-flto=auto; AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
    CFLAGS=$saved_CFLAGS])
AC_SUBST([LTO_CFLAGS])

COLL_GPU_SUBSTITUTE
AC_SUBST([coll_gpu_runtime])
AM_CONDITIONAL([MCA_BUILD_ompi_coll_gpu_DSO], [true])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
AC_MSG_NOTICE([coll/gpu: runtime $coll_gpu_runtime, component directory $ompilibdir])
