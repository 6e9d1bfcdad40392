# One make for the whole tree. Each folder lists its sources and unit tests in its module.mk.

AM_CPPFLAGS = -I$(top_srcdir) -include config.h -DSYSCONFDIR='"$(sysconfdir)"' \
	$(EVENT_CFLAGS) $(HWLOC_CFLAGS) $(SODIUM_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=gnu11 -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -Wno-unused-parameter -Wno-missing-field-initializers $(WERROR)
AM_LDFLAGS = -Wl,--as-needed
LDADD = libiolaus.a $(EVENT_LIBS) $(HWLOC_LIBS) $(SODIUM_LIBS) $(unit_test_libs)
ARFLAGS = cr

noinst_LIBRARIES = libiolaus.a
libiolaus_a_SOURCES =
bin_PROGRAMS =
check_PROGRAMS =
noinst_DATA =
dist_man_MANS =
CLEANFILES =
EXTRA_DIST = autogen.sh doc README.md LICENSE

# cmocka programs. FOLDER/NAME_test is built from FOLDER/NAME_test.c with no further rule.
unit_tests =
unit_test_libs = $(CMOCKA_LIBS)
if HAVE_CMOCKA
check_PROGRAMS += $(unit_tests)
endif

include lib/module.mk
include lib/net/module.mk
include launcher/module.mk
include launcher/windows/module.mk
include bootstrap/module.mk
include bootstrap/allocation/module.mk
include pm/module.mk
include pm/placement/module.mk
include pm/pmi/module.mk
include proxy/module.mk
include proxy/inspect/module.mk
include proxy/pmix/module.mk
include proxy/tree/module.mk
include ui/module.mk
include ui/command/module.mk
include ui/iolaus/module.mk
include ui/requests/module.mk
include test/module.mk
include test/chaos/module.mk
include test/fuzz/module.mk
include test/sim/module.mk
include bench/module.mk

link_names = mpiexec mpirun mpiexec.hydra
if MPIEXEC_LINKS
mpiexec_links = $(link_names)
endif

# The build tree always has the links, so that the tests find no other mpiexec.
all-local: $(bin_PROGRAMS)
	@cd bin && for link in $(link_names); do \
		$(LN_S) -f mpiexec.iolaus$(EXEEXT) $$link$(EXEEXT) || exit; done

install-exec-hook:
	cd "$(DESTDIR)$(bindir)" && for link in $(mpiexec_links); do \
		$(LN_S) -f mpiexec.iolaus$(EXEEXT) $$link$(EXEEXT) || exit; done

uninstall-hook:
	for link in $(mpiexec_links); do rm -f "$(DESTDIR)$(bindir)/$$link$(EXEEXT)"; done

clean-local:
	rm -rf bin
