libiolaus_a_SOURCES += ui/debugger.c ui/debugger.h
EXTRA_DIST += ui/debugger.symbols

# A debugger learns the layout of MPIR_proctable from this file's debug information.
debugger_object = ui/debugger.$(OBJEXT)
$(debugger_object): AM_CFLAGS += -g

# For mpiexec's LDFLAGS.
if LINUX
debugger_ldflags = -Wl,--dynamic-list=$(srcdir)/ui/debugger.symbols
endif
