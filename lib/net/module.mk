libiolaus_a_SOURCES += \
	lib/net/link.c lib/net/link.h \
	lib/net/seal.c lib/net/seal.h
