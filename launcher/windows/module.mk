# Everything for Windows. The plain functions build everywhere, to be tested and fuzzed on Linux.
libiolaus_a_SOURCES += \
	launcher/windows/command_line.c launcher/windows/command_line.h \
	launcher/windows/cpu_group.c launcher/windows/cpu_group.h \
	launcher/windows/environment_block.c launcher/windows/environment_block.h \
	lib/windows/utf16.c lib/windows/utf16.h \
	proxy/msmpi/command.c proxy/msmpi/command.h

if WINDOWS
AM_LDFLAGS += -municode -static
libiolaus_a_SOURCES += \
	launcher/windows/console.h \
	launcher/windows/control.c \
	launcher/windows/guardian.c \
	launcher/windows/interrupts.c \
	launcher/windows/job_object.c launcher/windows/job_object.h \
	launcher/windows/process.c \
	launcher/windows/program.c \
	launcher/windows/root_proxy.c \
	launcher/windows/spawn.c launcher/windows/spawn.h \
	launcher/windows/stdin.c \
	launcher/windows/usage.c \
	launcher/windows/writer.c \
	lib/windows/blocking.c lib/windows/blocking.h \
	lib/windows/loopback_peer.c \
	lib/windows/main.c \
	lib/windows/os.c \
	lib/windows/pipe.c lib/windows/pipe.h \
	lib/windows/stream.c \
	lib/windows/transport.h lib/windows/transport_pipe.c lib/windows/transport_socket.c \
	lib/windows/user.c lib/windows/user.h \
	lib/windows/waiter.c lib/windows/waiter.h \
	lib/windows/win32.c lib/windows/win32.h \
	proxy/msmpi/msmpi.c proxy/msmpi/msmpi.h \
	proxy/msmpi/rpc.c proxy/msmpi/rpc.h
endif

unit_tests += test/unit/msmpi_test test/unit/windows_test

EXTRA_DIST += packaging/windows/build-libraries packaging/windows/build-zip
