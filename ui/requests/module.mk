libiolaus_a_SOURCES += \
	pm/names.c pm/names.h \
	ui/requests/requests.c ui/requests/requests.h \
	ui/requests/spawn.c ui/requests/spawn.h

unit_tests += test/unit/names_test
