/* elfutils' libdw, loaded when stacks are first asked for, so that no launch pays for it. */
#pragma once

#include "lib/error.h"

#include <elfutils/libdwfl.h>

#define LIBDW_FUNCTIONS(X)                                                                         \
    X(dwarf_attr)                                                                                  \
    X(dwarf_attr_integrate)                                                                        \
    X(dwarf_diename)                                                                               \
    X(dwarf_filesrc)                                                                               \
    X(dwarf_formstring)                                                                            \
    X(dwarf_formudata)                                                                             \
    X(dwarf_getscopes)                                                                             \
    X(dwarf_getscopes_die)                                                                         \
    X(dwarf_getsrc_die)                                                                            \
    X(dwarf_getsrcfiles)                                                                           \
    X(dwarf_haspc)                                                                                 \
    X(dwarf_lineno)                                                                                \
    X(dwarf_linesrc)                                                                               \
    X(dwarf_tag)                                                                                   \
    X(dwfl_addrmodule)                                                                             \
    X(dwfl_begin)                                                                                  \
    X(dwfl_build_id_find_debuginfo)                                                                \
    X(dwfl_end)                                                                                    \
    X(dwfl_errmsg)                                                                                 \
    X(dwfl_frame_pc)                                                                               \
    X(dwfl_getmodules)                                                                             \
    X(dwfl_getthread_frames)                                                                       \
    X(dwfl_linux_proc_attach)                                                                      \
    X(dwfl_linux_proc_find_elf)                                                                    \
    X(dwfl_linux_proc_report)                                                                      \
    X(dwfl_module_addrdie)                                                                         \
    X(dwfl_module_addrname)                                                                        \
    X(dwfl_module_getelf)                                                                          \
    X(dwfl_module_info)                                                                            \
    X(dwfl_module_nextcu)                                                                          \
    X(dwfl_report_elf)                                                                             \
    X(dwfl_report_end)

struct libdw {
#define DECLARE(function) __typeof__(function) *(function);
    LIBDW_FUNCTIONS(DECLARE)
#undef DECLARE
};

bool libdw_load(struct libdw *dw, struct error *error); /* it stays loaded */
