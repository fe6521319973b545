# What the tools share: jobs, problems, and the checking and timing of calls.
noinst_LTLIBRARIES += tools/libbench.la
tools_libbench_la_SOURCES = \
	device/vendor.h \
	tools/bench/arena.c \
	tools/bench/backends.c \
	tools/bench/coll_gpu_bench.h \
	tools/bench/collectives.c \
	tools/bench/exchanges.c \
	tools/bench/job.c \
	tools/bench/memory.c \
	tools/bench/nccl.c \
	tools/bench/options.c \
	tools/bench/point.c \
	tools/bench/timing.c \
	tools/forms.h \
	tools/streams.h \
	tools/version.h \
	tools/virtual.h
tool_libs = tools/libbench.la tools/libbench_kernels.la $(runtime_libs) $(MPI_LIBS)

bin_PROGRAMS += tools/coll_gpu_bench
tools_coll_gpu_bench_SOURCES = \
	tools/bench/bar.c \
	tools/bench/main.c \
	tools/bench/output.c \
	tools/bench/probes.c
tools_coll_gpu_bench_LDADD = tools/libstreaming.la $(tool_libs)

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

# scripts/simulate builds the simulator, so that nothing else needs SimGrid.
EXTRA_DIST += tools/simulate test/test_simulate.py

bin_PROGRAMS += tools/coll_gpu_overhead
tools_coll_gpu_overhead_SOURCES = tools/overhead.c
tools_coll_gpu_overhead_LDADD = $(runtime_libs) $(MPI_LIBS)

site_sources = tools/knobs.c tools/knobs.h tools/trial.c tools/trial.h
bin_PROGRAMS += tools/coll_gpu_check tools/coll_gpu_tune
tools_coll_gpu_check_SOURCES = tools/check.c $(site_sources)
tools_coll_gpu_check_LDADD = $(tool_libs)
tools_coll_gpu_tune_SOURCES = \
	tools/tune.c \
	tools/tuning/network.c \
	tools/tuning/node.c \
	tools/tuning/tuning.c \
	tools/tuning/tuning.h \
	$(site_sources)
tools_coll_gpu_tune_LDADD = $(tool_libs)

dist_man1_MANS = \
	tools/man/coll_gpu_bench.1 \
	tools/man/coll_gpu_check.1 \
	tools/man/coll_gpu_overhead.1 \
	tools/man/coll_gpu_tune.1
