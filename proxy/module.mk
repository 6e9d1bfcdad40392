libiolaus_a_SOURCES += \
	proxy/binder.h \
	proxy/service.h
