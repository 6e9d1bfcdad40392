libiolaus_a_SOURCES += \
	launcher/guardian.h \
	launcher/interrupts.h \
	launcher/process.h \
	launcher/userio.h

if LINUX
endif
