unit_tests += test/unit/job_test
test_unit_job_test_SOURCES = test/unit/job_test.c test/sim/sim.c test/sim/sim.h

if LINUX
check_PROGRAMS += test/sim/simulate
test_sim_simulate_SOURCES = test/sim/simulate.c test/sim/sim.c test/sim/sim.h
test_sim_simulate_LDFLAGS = $(AM_LDFLAGS) \
	-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=vasprintf,--wrap=free
endif
