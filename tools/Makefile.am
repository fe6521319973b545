bin_PROGRAMS += tools/coll_gpu_bench
tools_coll_gpu_bench_SOURCES = \
	device/vendor.h \
	tools/bench/backends.c \
	tools/bench/bar.c \
	tools/bench/coll_gpu_bench.h \
	tools/bench/collectives.c \
	tools/bench/job.c \
	tools/bench/main.c \
	tools/bench/memory.c \
	tools/bench/nccl.c \
	tools/bench/options.c \
	tools/bench/output.c \
	tools/bench/point.c \
	tools/bench/probes.c \
	tools/bench/timing.c \
	tools/forms.h
tools_coll_gpu_bench_LDADD = tools/libbench_kernels.la tools/libstreaming.la \
	$(runtime_libs) $(MPI_LIBS)

# The benchmark also runs on other releases of Open MPI. Where mpicc asks for a run path, this
# makes it one that LD_LIBRARY_PATH overrides.
tools_coll_gpu_bench_LDFLAGS = -Wl,--enable-new-dtags

noinst_LTLIBRARIES += tools/libbench_kernels.la
tools_libbench_kernels_la_SOURCES = tools/bench/kernels.cu tools/bench/coll_gpu_bench_kernels.h
$(tools_libbench_kernels_la_OBJECTS): tools/bench/coll_gpu_bench_kernels.h kernels/platform.h

# A library, so that the benchmark times the very object that the component holds.
noinst_LTLIBRARIES += tools/libstreaming.la
tools_libstreaming_la_SOURCES = device/streaming.c device/streaming.h

EXTRA_DIST += test/test_compare.py

bin_PROGRAMS += tools/coll_gpu_overhead
tools_coll_gpu_overhead_SOURCES = tools/overhead.c
tools_coll_gpu_overhead_LDADD = $(runtime_libs) $(MPI_LIBS)
