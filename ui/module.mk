
# The links to it are made in Makefile.am.
bin_PROGRAMS += bin/mpiexec.iolaus
bin_mpiexec_iolaus_SOURCES = ui/main.c
bin_mpiexec_iolaus_LDFLAGS = $(AM_LDFLAGS) $(debugger_ldflags)
