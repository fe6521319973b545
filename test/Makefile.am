noinst_PROGRAMS += test/mpi/run_cases
test_mpi_run_cases_SOURCES = \
	test/mpi/cases/application_memory.c \
	test/mpi/cases/arguments.c \
	test/mpi/cases/background.c \
	test/mpi/cases/bad_buffers.c \
	test/mpi/cases/captures.c \
	test/mpi/cases/communicators.c \
	test/mpi/cases/datatypes.c \
	test/mpi/cases/exchanges.c \
	test/mpi/cases/fault_tolerance.c \
	test/mpi/cases/halves.c \
	test/mpi/cases/heap.c \
	test/mpi/cases/host_assertion.c \
	test/mpi/cases/large.c \
	test/mpi/cases/later_work.c \
	test/mpi/cases/lifetime.c \
	test/mpi/cases/memory_kinds.c \
	test/mpi/cases/mismatch.c \
	test/mpi/cases/neighbours.c \
	test/mpi/cases/node_volume.c \
	test/mpi/cases/nodes.c \
	test/mpi/cases/operations.c \
	test/mpi/cases/ordering.c \
	test/mpi/cases/placement.c \
	test/mpi/cases/profiling.c \
	test/mpi/cases/program_kernels.c \
	test/mpi/cases/property.c \
	test/mpi/cases/relatives.c \
	test/mpi/cases/requests.c \
	test/mpi/cases/results.c \
	test/mpi/cases/scans.c \
	test/mpi/cases/soak.c \
	test/mpi/cases/spawn.c \
	test/mpi/cases/streams.c \
	test/mpi/cases/waiting.c \
	test/mpi/support/allgatherv.c \
	test/mpi/support/allgatherv.h \
	test/mpi/support/allreduce.c \
	test/mpi/support/allreduce.h \
	test/mpi/support/both.h \
	test/mpi/support/bound.h \
	test/mpi/support/buffer.c \
	test/mpi/support/buffer.h \
	test/mpi/support/counters.c \
	test/mpi/support/counters.h \
	test/mpi/support/exchange.c \
	test/mpi/support/exchange.h \
	test/mpi/support/exchange_setup.c \
	test/mpi/support/harness.c \
	test/mpi/support/harness.h \
	test/mpi/support/memory.c \
	test/mpi/support/memory.h \
	test/mpi/support/random.h \
	test/mpi/support/reference.c \
	test/mpi/support/reference.h \
	test/mpi/support/virtual.c \
	test/mpi/support/wire.c \
	test/mpi/support/wire.h
test_mpi_run_cases_LDADD = test/mpi/libkernels.la $(runtime_libs) $(MPI_LIBS) -lpthread -lm
test_mpi_run_cases_LDFLAGS = -no-install

noinst_LTLIBRARIES += test/mpi/libkernels.la
test_mpi_libkernels_la_SOURCES = test/mpi/support/kernels.cu test/mpi/support/kernels.h
$(test_mpi_libkernels_la_OBJECTS): test/mpi/support/kernels.h device/vendor.h

# One mock, under the names by which the component finds each profiler's library.
profiler_mocks = test/mpi/mocks/libnvtx_injection.so test/mpi/mocks/libroctx64.so.4 \
	test/mpi/mocks/librocprofiler-sdk-roctx.so.1
$(profiler_mocks): test/mpi/mock_profiler.c
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) -shared -fPIC $(coll_gpu_CPPFLAGS) \
	    $(srcdir)/test/mpi/mock_profiler.c -o $@
EXTRA_test_mpi_run_cases_DEPENDENCIES = $(profiler_mocks)
EXTRA_DIST += test/mpi/mock_profiler.c
CLEANFILES += $(profiler_mocks)

EXTRA_DIST += \
	test/driver/__init__.py \
	test/driver/__main__.py \
	test/driver/components.py \
	test/driver/emulated.py \
	test/driver/exchanges.py \
	test/driver/expectations.py \
	test/driver/faults.py \
	test/driver/forms.py \
	test/driver/hardware.py \
	test/driver/harmless.py \
	test/driver/isa.py \
	test/driver/jobs.py \
	test/driver/memory.py \
	test/driver/mutation.py \
	test/driver/no_gpu.py \
	test/driver/nodes.py \
	test/driver/object_code.py \
	test/driver/outcomes.py \
	test/driver/parameters.py \
	test/driver/profiling.py \
	test/driver/programs.py \
	test/driver/python_page.py \
	test/driver/release.py \
	test/driver/rings.py \
	test/driver/setting.py \
	test/driver/site_tools.py \
	test/driver/streams.py \
	test/driver/tuning.py \
	test/fixtures/9f83ce4.tune \
	test/mpi/array_streams.py \
	test/mpi/arrays.py \
	test/mpi/in_place.f90 \
	test/test_includes.py \
	test/test_packages.py

# TESTFLAGS takes the arguments of scripts/test.
check-local:
	@if printf '%s\n' '#include "test/unit/unit.h"' | $(CC) -I$(srcdir) $(CPPFLAGS) -E - >/dev/null 2>&1; then \
	    $(MAKE) $(AM_MAKEFLAGS) unit-tests; \
	else \
	    echo "cmocka is missing (Debian: libcmocka-dev), so the unit tests are skipped."; \
	fi
	@case "$(coll_gpu_runtime) $(CFLAGS)" in \
	    emulator*-fsanitize=address*) flavour=sanitize ;; \
	    *) flavour=$(coll_gpu_runtime) ;; \
	esac; \
	PATH="`dirname "$(MPICC)"`:$$PATH" $(srcdir)/scripts/make-check $$flavour . $(TESTFLAGS)

clean-local:
	rm -rf component isa

if COLL_GPU_EMULATOR
test_mpi_run_cases_SOURCES += \
	test/mpi/cases/contention.c \
	test/mpi/cases/failing_calls.c \
	test/mpi/cases/graphs.c \
	test/mpi/cases/large_bar.c \
	test/mpi/cases/mappings.c \
	test/mpi/cases/node_sharing.c \
	test/mpi/cases/recovery.c \
	test/mpi/cases/resources.c \
	test/mpi/cases/rings.c \
	test/mpi/cases/rocm_habits.c \
	test/mpi/cases/stream_resources.c \
	test/mpi/cases/volume.c

# The component with the pipeline kernel of the changed sources in $(MUTANT)/kernels. That object
# comes first, so the linker prefers it to the original.
MUTANT = test/mutant
$(MUTANT)/mca_coll_gpu.la: $(MUTANT)/kernels/pipeline.cu $(mca_coll_gpu_la_OBJECTS)
	$(LIBTOOL) --tag=CC --mode=compile $(coll_gpu_GPUCC) -prefer-non-pic $(coll_gpu_GPUFLAGS) \
	    -O1 -g0 -w -I$(MUTANT) -I$(srcdir) $(coll_gpu_CPPFLAGS) \
	    -c $(MUTANT)/kernels/pipeline.cu -o $(MUTANT)/pipeline.lo
	$(mca_coll_gpu_la_LINK) -rpath $(mcacomponentdir) -Wl,--allow-multiple-definition \
	    $(MUTANT)/pipeline.lo $(mca_coll_gpu_la_OBJECTS) $(mca_coll_gpu_la_LIBADD) $(LIBS)
endif
