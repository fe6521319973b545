ACLOCAL_AMFLAGS = -I build-aux/m4

sources = \
	coll_gpu_component.c

kernel_headers = \
	kernels/platform.h

dist_ompidata_DATA = help-coll-gpu.txt

AM_CPPFLAGS = -I$(srcdir) $(MPI_CPPFLAGS) $(coll_gpu_CPPFLAGS) -D_GNU_SOURCE
AM_CFLAGS = -std=gnu11 -fvisibility=hidden $(WARNINGS)
AM_CXXFLAGS = -std=c++17 $(WARNINGS)

# Kernels bring their own flags for position-independent code, since nvcc rejects libtool's.
SUFFIXES = .cu
.cu.lo:
	$(AM_V_GEN)$(LIBTOOL) $(AM_V_lt) --tag=CC --mode=compile $(coll_gpu_GPUCC) -prefer-non-pic \
	    $(coll_gpu_GPUFLAGS) -I$(srcdir) $(coll_gpu_CPPFLAGS) -c $< -o $@

# What a program or the component links with to reach the GPU runtime.
if COLL_GPU_EMULATOR
runtime_libs = test/emulator/libamdhip64.la $(coll_gpu_LIBS)
else
runtime_libs = $(coll_gpu_LDFLAGS) $(coll_gpu_LIBS)
endif

bin_PROGRAMS =
noinst_PROGRAMS =
noinst_LTLIBRARIES =
CLEANFILES =
EXTRA_DIST = README.md configure.m4 docs scripts

mcacomponentdir = $(ompilibdir)
mcacomponent_LTLIBRARIES = mca_coll_gpu.la
mca_coll_gpu_la_SOURCES = $(sources) $(kernel_headers)
mca_coll_gpu_la_LIBADD = $(runtime_libs)
mca_coll_gpu_la_LDFLAGS = -module -avoid-version -Wl,-z,nodelete

if COLL_GPU_STANDALONE
include tools/Makefile.am
include examples/Makefile.am
include test/emulator/Makefile.am
include test/Makefile.am
endif
