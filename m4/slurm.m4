# libslurm is loaded at run time, for -jobid and -warn-before. The build needs its header, and the
# soname that goes with that header.
AC_DEFUN([IOLAUS_SLURM], [
AC_ARG_WITH([slurm], [AS_HELP_STRING([--with-slurm@<:@=PREFIX@:>@],
    [use libslurm for -jobid and -warn-before (default: if it is found)])], [], [with_slurm=check])
AC_CHECK_TOOL([OBJDUMP], [objdump], [false])
slurm_soname=
slurm_libdir=
AS_IF([test "$with_slurm" != no && test $system = linux], [
    slurm_saved_CPPFLAGS=$CPPFLAGS slurm_saved_LIBS=$LIBS
    AS_CASE([$with_slurm], [/*], [
        SLURM_CPPFLAGS="-I$with_slurm/include"
        slurm_libdir=$with_slurm/lib
        AS_IF([test -e "$with_slurm/lib64/libslurm.so"], [slurm_libdir=$with_slurm/lib64])])
    CPPFLAGS="$CPPFLAGS $SLURM_CPPFLAGS"
    LIBS="${slurm_libdir:+-L$slurm_libdir} -lslurm $LIBS"
    AC_MSG_CHECKING([for libslurm 20.11 or later])
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <slurm/slurm.h>]], [[slurm_init(0);]])],
        [slurm_soname=`$OBJDUMP -p conftest$EXEEXT | sed -n 's/.*NEEDED *\(libslurm\..*\)/\1/p'`])
    AC_MSG_RESULT([${slurm_soname:-no}])
    AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <slurm/slurm.h>]],
            [[slurm_step_id_t key = SLURM_STEP_ID_INITIALIZER; slurm_load_job(0, key, 0);]])],
        [AC_DEFINE([SLURM_TAKES_STEP_ID], [1], [libslurm names a job by a slurm_step_id_t])])
    CPPFLAGS=$slurm_saved_CPPFLAGS LIBS=$slurm_saved_LIBS])
AS_IF([test -n "$slurm_soname"], [
    AC_DEFINE_UNQUOTED([SLURM_SONAME], ["$slurm_soname"], [The libslurm that fits our header])
    AC_DEFINE_UNQUOTED([SLURM_LIBDIR], ["$slurm_libdir"], [Where else to look for it])],
    [test "$with_slurm" != no && test "$with_slurm" != check],
    [AC_MSG_ERROR([libslurm is missing; install libslurm-dev (Debian) or slurm-devel (Fedora)])])
AC_SUBST([SLURM_CPPFLAGS])
AM_CONDITIONAL([HAVE_SLURM], [test -n "$slurm_soname"])
])
