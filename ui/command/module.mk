libiolaus_a_SOURCES += \
	ui/command/answers.h \
	ui/command/choices.c ui/command/choices.h \
	ui/command/command.c ui/command/command.h \
	ui/command/completion.c \
	ui/command/config.c \
	ui/command/help.c \
	ui/command/hosts.c \
	ui/command/lookup.c \
	ui/command/options.c ui/command/options.h \
	ui/command/planner.c ui/command/planner.h \
	ui/command/preview.c \
	ui/command/script.c ui/command/script.h \
	ui/command/sections.c \
	ui/command/setters.c ui/command/setters.h \
	ui/command/values.c
