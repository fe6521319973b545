if COLL_GPU_EMULATOR
noinst_LTLIBRARIES += test/emulator/libamdhip64.la
test_emulator_libamdhip64_la_SOURCES =
endif
