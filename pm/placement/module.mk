libiolaus_a_SOURCES += \
	lib/hostrange.c lib/hostrange.h \
	lib/textfile.c lib/textfile.h \
	pm/placement/cluster.c \
	pm/placement/hostfile.c \
	pm/placement/hostname.c pm/placement/hostname.h \
	pm/placement/hosts.c pm/placement/hosts.h \
	pm/placement/layout.c pm/placement/layout.h \
	pm/placement/quote.c pm/placement/quote.h \
	pm/placement/rankmap.c pm/placement/rankmap.h
