noinst_PROGRAMS += examples/cg
examples_cg_SOURCES = examples/cg.c examples/support.h
examples_cg_LDADD = examples/libcg_kernels.la $(runtime_libs) $(MPI_LIBS) -lm
examples_cg_LDFLAGS = -no-install

noinst_LTLIBRARIES += examples/libcg_kernels.la
examples_libcg_kernels_la_SOURCES = examples/cg_kernels.cu examples/cg_kernels.h
$(examples_libcg_kernels_la_OBJECTS): examples/cg_kernels.h device/vendor.h

noinst_PROGRAMS += examples/transpose
examples_transpose_SOURCES = examples/transpose.c examples/support.h
examples_transpose_LDADD = $(runtime_libs) $(MPI_LIBS)
examples_transpose_LDFLAGS = -no-install

EXTRA_DIST += examples/data_parallel.py examples/time_data_parallel.py
