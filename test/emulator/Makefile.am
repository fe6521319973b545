EXTRA_DIST += test/emulator/README.md test/emulator/versions.map

# What kernels include when they are compiled for the emulator.
emulator_kernel_headers = \
	test/emulator/include/emu_kernel.h \
	test/emulator/include/hip/hip_runtime.h \
	test/emulator/include/kernels/platform.h

if COLL_GPU_EMULATOR
noinst_LTLIBRARIES += test/emulator/libamdhip64.la
test_emulator_libamdhip64_la_SOURCES = \
	$(emulator_kernel_headers) \
	test/emulator/access.c \
	test/emulator/allocate.c \
	test/emulator/calls.c \
	test/emulator/capture.c \
	test/emulator/copy.c \
	test/emulator/device.c \
	test/emulator/emulator.h \
	test/emulator/errors.c \
	test/emulator/event.c \
	test/emulator/fiber.c \
	test/emulator/fiber.h \
	test/emulator/graph.c \
	test/emulator/grid.c \
	test/emulator/grid.h \
	test/emulator/ipc.c \
	test/emulator/node.c \
	test/emulator/node.h \
	test/emulator/pointer.c \
	test/emulator/queue.c \
	test/emulator/queue.h \
	test/emulator/ranges.c \
	test/emulator/ranges.h \
	test/emulator/runtime.h \
	test/emulator/stream.c \
	test/emulator/virtual.c
test_emulator_libamdhip64_la_LIBADD = -lpthread -ldl
EXTRA_test_emulator_libamdhip64_la_DEPENDENCIES = test/emulator/versions.map

# -rpath makes libtool build it shared. It has the real library's soname, so that one is never
# loaded beside it, and a call that it lacks is an undefined symbol.
hip_major = `echo HIP_VERSION_MAJOR | $(CC) $(CPPFLAGS) -E -P -imacros hip/hip_version.h - | tr -dc 0-9`
test_emulator_libamdhip64_la_LDFLAGS = -rpath $(abs_builddir)/test/emulator/.libs \
	-version-info $(hip_major) -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/test/emulator/versions.map

noinst_PROGRAMS += test/emulator/write_sysfs
test_emulator_write_sysfs_SOURCES = test/emulator/write_sysfs.c test/emulator/node.c
# Flags of its own give it an object of node.c apart from the library's.
test_emulator_write_sysfs_CFLAGS = $(AM_CFLAGS)
test_emulator_write_sysfs_LDADD = -lpthread

noinst_PROGRAMS += test/emulator/selftest
test_emulator_selftest_SOURCES = \
	test/emulator/checks/bar.c \
	test/emulator/checks/component.c \
	test/emulator/checks/devices.c \
	test/emulator/checks/errors.c \
	test/emulator/checks/harness.c \
	test/emulator/checks/harness.h \
	test/emulator/checks/ipc.c \
	test/emulator/checks/memory.c \
	test/emulator/checks/ordering.c
test_emulator_selftest_LDADD = test/emulator/checks/libprobes.la $(mca_coll_gpu_la_OBJECTS) \
	$(runtime_libs) $(MPI_LIBS)
test_emulator_selftest_LDFLAGS = -no-install -Wl,--copy-dt-needed-entries
EXTRA_test_emulator_selftest_DEPENDENCIES = mca_coll_gpu.la

noinst_LTLIBRARIES += test/emulator/checks/libprobes.la
test_emulator_checks_libprobes_la_SOURCES = \
	test/emulator/checks/probes.cu \
	test/emulator/checks/probes.h
$(test_emulator_checks_libprobes_la_OBJECTS): test/emulator/checks/probes.h $(emulator_kernel_headers)
endif
