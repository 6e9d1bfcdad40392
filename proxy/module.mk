libiolaus_a_SOURCES += \
	proxy/pmiport.c proxy/pmiport.h \
	proxy/service.h

# Each system offers its own services.
if LINUX
libiolaus_a_SOURCES += proxy/services_linux.c
else
libiolaus_a_SOURCES += proxy/services_windows.c
endif

bin_PROGRAMS += bin/iolaus-proxy
bin_iolaus_proxy_SOURCES = proxy/main.c
