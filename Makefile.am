ACLOCAL_AMFLAGS = -I build-aux/m4

sources = \
	algorithms/algorithms.h \
	algorithms/alltoall.c \
	algorithms/bcast.c \
	algorithms/direct.c \
	algorithms/float16.c \
	algorithms/float16.h \
	algorithms/host.c \
	algorithms/host.h \
	algorithms/lanes.c \
	algorithms/lanes.h \
	algorithms/launch.c \
	algorithms/oneshot.c \
	algorithms/parts.c \
	algorithms/program.c \
	algorithms/program.h \
	algorithms/program_types.h \
	algorithms/ring.c \
	algorithms/staged_reduce.h \
	algorithms/strided.c \
	algorithms/strided.h \
	algorithms/table.c \
	algorithms/task.h \
	algorithms/tree.c \
	algorithms/tree.h \
	algorithms/words.h \
	base/accelerator.h \
	base/algorithm_names.c \
	base/algorithm_names.h \
	base/array.h \
	base/compat.h \
	base/entry_points.h \
	base/fault_tolerance.h \
	base/info.h \
	base/limits.h \
	base/messages.c \
	base/messages.h \
	base/missing/ompi/mpi/fortran/base/fint_2_int.h \
	base/modex.c \
	base/modex.h \
	base/numbers.h \
	base/param_text.c \
	base/param_text.h \
	base/params.c \
	base/params.h \
	base/profile.c \
	base/profile.h \
	base/resume.c \
	base/resume.h \
	base/rules.c \
	base/rules.h \
	base/sizes.c \
	base/sizes.h \
	base/version.h \
	base/wait_notice.c \
	base/wait_notice.h \
	call/args.c \
	call/args.h \
	call/block_table.c \
	call/block_table.h \
	call/call.c \
	call/call.h \
	call/collective.c \
	call/collective.h \
	call/observation.c \
	call/observation.h \
	call/ordering.c \
	call/ordering.h \
	call/outcome.h \
	call/pattern.h \
	call/reduction.c \
	call/reduction.h \
	call/wrapping_sum.c \
	call/wrapping_sum.h \
	coll_gpu.h \
	coll_gpu_component.c \
	coll_gpu_module.c \
	collectives/allgather.c \
	collectives/allgatherv.c \
	collectives/allreduce.c \
	collectives/alltoall.c \
	collectives/alltoallv.c \
	collectives/alltoallw.c \
	collectives/bcast.c \
	collectives/buffers.c \
	collectives/collectives.h \
	collectives/exscan.c \
	collectives/gather.c \
	collectives/gatherv.c \
	collectives/neighbor_allgather.c \
	collectives/neighbor_allgatherv.c \
	collectives/neighbor_alltoall.c \
	collectives/neighbor_alltoallv.c \
	collectives/neighbor_alltoallw.c \
	collectives/reduce.c \
	collectives/reduce_local.c \
	collectives/reduce_scatter.c \
	collectives/reduce_scatter_block.c \
	collectives/scan.c \
	collectives/scatter.c \
	collectives/scatterv.c \
	collectives/table.c \
	device/annotations.h \
	device/annotations_nvtx.c \
	device/annotations_roctx.c \
	device/aside.c \
	device/aside.h \
	device/backoff.h \
	device/bounds.c \
	device/bounds.h \
	device/buffer.c \
	device/buffer.h \
	device/context_state.c \
	device/context_state.h \
	device/cuda.c \
	device/device.h \
	device/graphs.c \
	device/graphs.h \
	device/hip.c \
	device/hip_copies.c \
	device/hip_copies.h \
	device/host_memory.c \
	device/host_memory.h \
	device/launcher.c \
	device/launcher.h \
	device/links.c \
	device/links.h \
	device/links_kfd.c \
	device/links_nvml.c \
	device/loads.h \
	device/local_copy.h \
	device/marks.c \
	device/marks.h \
	device/memory.c \
	device/pack.c \
	device/pack.h \
	device/resident.c \
	device/resident.h \
	device/runtime.c \
	device/runtime.h \
	device/streaming.c \
	device/streaming.h \
	device/streams.c \
	device/streams.h \
	device/strides.c \
	device/strides.h \
	device/vendor.h \
	device/virtual.c \
	device/virtual.h \
	dispatch/binding.c \
	dispatch/binding.h \
	dispatch/blocking.c \
	dispatch/blocking.h \
	dispatch/byte_arithmetic.c \
	dispatch/byte_arithmetic.h \
	dispatch/channel.c \
	dispatch/channel.h \
	dispatch/communicator.c \
	dispatch/communicator.h \
	dispatch/halo.c \
	dispatch/halo.h \
	dispatch/helper.c \
	dispatch/helper.h \
	dispatch/neighbours.c \
	dispatch/neighbours.h \
	dispatch/nonblocking.c \
	dispatch/nonblocking.h \
	dispatch/progress.c \
	dispatch/progress.h \
	dispatch/report.c \
	dispatch/report.h \
	dispatch/request.c \
	dispatch/request.h \
	dispatch/selection.c \
	dispatch/selection.h \
	dispatch/stream.c \
	dispatch/stream.h \
	dispatch/totals.c \
	dispatch/totals.h \
	fallback/below.c \
	fallback/below.h \
	fallback/host_copy.c \
	fallback/host_copy.h \
	fallback/libnbc.c \
	fallback/libnbc.h \
	fallback/pageable.c \
	fallback/pageable.h \
	fallback/pinned_block.c \
	fallback/pinned_block.h \
	internode/consensus.c \
	internode/consensus.h \
	internode/cooling.c \
	internode/cooling.h \
	internode/long_call.c \
	internode/long_call.h \
	internode/pairwise.c \
	internode/pairwise.h \
	internode/pipeline.c \
	internode/pipeline.h \
	internode/run.c \
	internode/run.h \
	internode/short_blocks.c \
	internode/short_blocks.h \
	internode/short_vector.c \
	internode/short_vector.h \
	internode/span.c \
	internode/span.h \
	internode/stages.c \
	internode/stages.h \
	internode/transfer.c \
	internode/transfer.h \
	intranode/agree.c \
	intranode/agree.h \
	intranode/complete.c \
	intranode/complete.h \
	intranode/enqueue.c \
	intranode/enqueue.h \
	intranode/errors.c \
	intranode/errors.h \
	intranode/in_place.c \
	intranode/in_place.h \
	intranode/inline_data.h \
	intranode/on_stream.c \
	intranode/on_stream.h \
	intranode/plan.c \
	intranode/plan.h \
	intranode/planner.c \
	intranode/planner.h \
	intranode/run.c \
	intranode/run.h \
	intranode/select.c \
	intranode/select.h \
	intranode/self_test.c \
	intranode/self_test.h \
	intranode/setup.h \
	intranode/stage.c \
	intranode/stage.h \
	net/bootstrap.c \
	net/bootstrap.h \
	net/choice.c \
	net/exchange.c \
	net/exchange.h \
	net/hypercube.h \
	net/map.c \
	net/map.h \
	net/parts.h \
	net/reservation.c \
	net/reservation.h \
	net/schedule.c \
	net/schedule.h \
	net/staging.c \
	net/staging.h \
	net/transport.c \
	net/transport.h \
	node/board.c \
	node/board.h \
	node/budget.c \
	node/budget.h \
	node/claim.c \
	node/claim.h \
	node/exports.c \
	node/exports.h \
	node/mappings.c \
	node/mappings.h \
	node/node.c \
	node/node.h \
	node/peer.c \
	node/peer.h \
	node/pieces.c \
	node/pieces.h \
	node/pool.c \
	node/pool.h \
	node/postbox.c \
	node/postbox.h \
	node/process.h \
	node/rings.c \
	node/rings.h \
	node/segment.c \
	node/segment.h \
	node/show.c \
	node/show.h \
	node/sightings.c \
	node/sightings.h \
	node/team.c \
	node/team.h \
	node/topology.c \
	node/topology.h \
	node/view.c \
	node/view.h \
	node/workspace.c \
	node/workspace.h

kernels = \
	kernels/direct.cu \
	kernels/inword.cu \
	kernels/lean_direct.cu \
	kernels/pipeline.cu \
	kernels/scatter.cu \
	kernels/stream_inword.cu \
	kernels/strided_direct.cu \
	kernels/strided_pipeline.cu \
	kernels/upload.cu

kernel_headers = \
	kernels/access.h \
	kernels/barriers.h \
	kernels/direct.h \
	kernels/halves.h \
	kernels/inword.h \
	kernels/kernels.h \
	kernels/link.h \
	kernels/move.h \
	kernels/operations.h \
	kernels/pipeline.h \
	kernels/platform.h \
	kernels/signals.h \
	kernels/strided.h \
	kernels/tiles.h

$(mca_coll_gpu_la_OBJECTS) $(libmca_coll_gpu_la_OBJECTS): base/help.inc
base/help.inc: $(srcdir)/help-coll-gpu.txt
	$(AM_V_GEN)$(MKDIR_P) base && sed 's/["\\]/\\&/g; s/.*/"&\\n"/' $(srcdir)/help-coll-gpu.txt >$@

AM_CPPFLAGS = -I$(srcdir) -I. $(MPI_CPPFLAGS) $(coll_gpu_CPPFLAGS) -D_GNU_SOURCE \
	-idirafter $(srcdir)/base/missing
AM_CFLAGS = -std=gnu11 -fvisibility=hidden $(LTO_CFLAGS) $(WARNINGS)
AM_CXXFLAGS = -std=c++17 $(WARNINGS)

# Kernels bring their own flags for position-independent code, since nvcc rejects libtool's.
SUFFIXES = .cu
.cu.lo:
	$(AM_V_GEN)$(LIBTOOL) $(AM_V_lt) --tag=CC --mode=compile $(coll_gpu_GPUCC) -prefer-non-pic \
	    $(coll_gpu_GPUFLAGS) -I$(srcdir) $(coll_gpu_CPPFLAGS) -c $< -o $@

$(kernels:.cu=.lo): $(kernel_headers)

# What a program or the component links with to reach the GPU runtime.
if COLL_GPU_EMULATOR
runtime_libs = test/emulator/libamdhip64.la $(coll_gpu_LIBS)
else
runtime_libs = $(coll_gpu_LDFLAGS) $(coll_gpu_LIBS)
endif

bin_PROGRAMS =
noinst_PROGRAMS =
noinst_LTLIBRARIES =
CLEANFILES = base/help.inc
EXTRA_DIST = README.md configure.m4 debian docs help-coll-gpu.txt scripts

mcacomponentdir = $(ompilibdir)
if MCA_BUILD_ompi_coll_gpu_DSO
mcacomponent_LTLIBRARIES = mca_coll_gpu.la
else
noinst_LTLIBRARIES += libmca_coll_gpu.la
endif
mca_coll_gpu_la_SOURCES = $(sources) $(kernels) $(kernel_headers)
mca_coll_gpu_la_LIBADD = $(runtime_libs)
mca_coll_gpu_la_LDFLAGS = -module -avoid-version -Wl,-z,nodelete -Wl,-z,lazy
libmca_coll_gpu_la_SOURCES = $(mca_coll_gpu_la_SOURCES)
libmca_coll_gpu_la_LIBADD = $(runtime_libs)

if COLL_GPU_EMULATOR
install install-exec install-data install-strip: refuse-install
refuse-install:
	@echo "This build is for the emulator. Configure without --enable-emulator to install." >&2; exit 1
endif

if COLL_GPU_STANDALONE
# Open MPI would try to load the libtool archive too. The mpirun of Debian's 5.0 replaces the path
# of components unless it is set, and the directory of Open MPI's own has to stay on it.
install-data-hook:
	rm -f "$(DESTDIR)$(mcacomponentdir)/mca_coll_gpu.la"
	@path="$(mcacomponentdir):$(ompi_components)"; \
	test "$(mcacomponentdir)" != "$(ompi_components)" || path="$(ompi_components)"; \
	case "$(OMPI_RELEASE) $$path" in 5.*|*:*) printf '%s\n' "" \
	    "So that mpirun finds the component, set" \
	    "    export OMPI_MCA_mca_base_component_path=$$path" \
	    "and with several nodes give mpirun -x OMPI_MCA_mca_base_component_path." "";; esac

uninstall-hook:
	rm -f "$(DESTDIR)$(mcacomponentdir)/mca_coll_gpu.so"

include_HEADERS = include/mpix_stream.h

include $(srcdir)/packaging/Makefile.am
include $(srcdir)/tools/Makefile.am
include $(srcdir)/examples/Makefile.am
include $(srcdir)/test/emulator/Makefile.am
include $(srcdir)/test/unit/Makefile.am
include $(srcdir)/test/Makefile.am
endif
