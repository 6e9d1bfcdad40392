libiolaus_a_SOURCES += \
	proxy/pmiport.c proxy/pmiport.h \
	proxy/service.h
