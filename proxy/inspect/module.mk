libiolaus_a_SOURCES += launcher/control.h
