if LINUX
check_PROGRAMS += test/tools/actor test/tools/relay
endif
