libiolaus_a_SOURCES += \
	lib/alloc.c lib/alloc.h \
	lib/buf.c lib/buf.h \
	lib/error.c lib/error.h \
	lib/loop.c lib/loop.h \
	lib/loopback.c lib/loopback.h \
	lib/os.h \
	lib/ranges.c lib/ranges.h \
	lib/signals.c lib/signals.h \
	lib/sockets.h \
	lib/stream.h \
	lib/strlist.c lib/strlist.h \
	lib/table.c lib/table.h \
	lib/text.c lib/text.h \
	lib/wire.c lib/wire.h

if LINUX
libiolaus_a_SOURCES += \
	lib/linux/main.c \
	lib/linux/os.c \
	lib/linux/peer.c \
	lib/linux/stream.c
endif
