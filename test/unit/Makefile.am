# cmocka programs. Only `make unit-tests` builds them, so nothing else needs cmocka.
unit_tests =
unit_flags = -no-install -Wl,--copy-dt-needed-entries
unit_libs = $(mca_coll_gpu_la_OBJECTS) $(runtime_libs) $(MPI_LIBS) -lcmocka

unit_tests += test/unit/topology
test_unit_topology_SOURCES = test/unit/topology.c test/unit/nodes.h test/unit/unit.h
test_unit_topology_LDADD = $(unit_libs)
test_unit_topology_LDFLAGS = $(unit_flags)
test_unit_topology_DEPENDENCIES = mca_coll_gpu.la

unit_tests += test/unit/selector
test_unit_selector_SOURCES = test/unit/selector.c test/unit/nodes.h test/unit/unit.h
test_unit_selector_LDADD = $(unit_libs)
test_unit_selector_LDFLAGS = $(unit_flags)
test_unit_selector_DEPENDENCIES = mca_coll_gpu.la

unit_tests += test/unit/lanes
test_unit_lanes_SOURCES = test/unit/lanes.c test/unit/unit.h
test_unit_lanes_LDADD = $(unit_libs)
test_unit_lanes_LDFLAGS = $(unit_flags)
test_unit_lanes_DEPENDENCIES = mca_coll_gpu.la

unit_tests += test/unit/rotation
test_unit_rotation_SOURCES = test/unit/rotation.c test/unit/nodes.h test/unit/unit.h
test_unit_rotation_LDADD = $(unit_libs)
test_unit_rotation_LDFLAGS = $(unit_flags)
test_unit_rotation_DEPENDENCIES = mca_coll_gpu.la

unit_tests += test/unit/rules
test_unit_rules_SOURCES = test/unit/rules.c test/unit/unit.h
test_unit_rules_LDADD = $(unit_libs)
test_unit_rules_LDFLAGS = $(unit_flags)
test_unit_rules_DEPENDENCIES = mca_coll_gpu.la

unit_tests += test/unit/schedule
test_unit_schedule_SOURCES = test/unit/schedule.c test/unit/unit.h
test_unit_schedule_LDADD = $(unit_libs)
test_unit_schedule_LDFLAGS = $(unit_flags)
test_unit_schedule_DEPENDENCIES = mca_coll_gpu.la

unit_tests += test/unit/args
test_unit_args_SOURCES = test/unit/args.c test/unit/unit.h
test_unit_args_LDADD = $(unit_libs)
test_unit_args_LDFLAGS = $(unit_flags)
test_unit_args_DEPENDENCIES = mca_coll_gpu.la

unit_tests += test/unit/map
test_unit_map_SOURCES = test/unit/map.c test/unit/unit.h
test_unit_map_LDADD = $(unit_libs)
test_unit_map_LDFLAGS = $(unit_flags) -Wl,--wrap=malloc,--wrap=calloc,--wrap=free
test_unit_map_DEPENDENCIES = mca_coll_gpu.la

# Of UCX's GPU modules only the names matter, so they are further copies of the mock.
ucx_mocks = test/unit/mocks/libucp.so test/unit/mocks/libuct_cuda.so test/unit/mocks/libuct_rocm.so
$(ucx_mocks): test/unit/mock_ucp.c test/unit/mock_ucp.h
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) -shared -fPIC $(srcdir)/test/unit/mock_ucp.c -o $@
EXTRA_DIST += test/unit/mock_ucp.c
CLEANFILES += $(ucx_mocks)

unit_tests += test/unit/transport
test_unit_transport_SOURCES = test/unit/transport.c test/unit/mock_ucp.h test/unit/unit.h
test_unit_transport_LDADD = $(unit_libs)
test_unit_transport_LDFLAGS = $(unit_flags) -Wl,--wrap=dlopen
test_unit_transport_DEPENDENCIES = mca_coll_gpu.la $(ucx_mocks)

EXTRA_PROGRAMS = $(unit_tests)
CLEANFILES += $(unit_tests)
unit-tests: $(unit_tests)
.PHONY: unit-tests

unit_tests += test/unit/streaming
test_unit_streaming_SOURCES = test/unit/streaming.c test/unit/unit.h
test_unit_streaming_LDADD = $(unit_libs)
test_unit_streaming_LDFLAGS = $(unit_flags)
test_unit_streaming_DEPENDENCIES = mca_coll_gpu.la

if COLL_GPU_EMULATOR
unit_tests += test/unit/plan
test_unit_plan_SOURCES = test/unit/plan.c test/unit/unit.h
test_unit_plan_LDADD = $(unit_libs)
test_unit_plan_LDFLAGS = $(unit_flags)
test_unit_plan_DEPENDENCIES = mca_coll_gpu.la

unit_tests += test/unit/bar
test_unit_bar_SOURCES = test/unit/bar.c test/unit/unit.h
test_unit_bar_LDADD = $(unit_libs)
test_unit_bar_LDFLAGS = $(unit_flags)
test_unit_bar_DEPENDENCIES = mca_coll_gpu.la
endif
