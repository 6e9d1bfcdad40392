dnl Stacks need libdw's headers to build. The library itself is loaded when they are asked for.
AC_DEFUN([IOLAUS_LIBDW], [
    AC_ARG_WITH([libdw],
        [AS_HELP_STRING([--without-libdw], [build without `iolaus stacks', even if elfutils is there])])
    have_libdw=no
    AS_IF([test $system = linux && test "$with_libdw" != no], [
        AC_CHECK_HEADER([elfutils/libdwfl.h], [have_libdw=yes],
            [AC_MSG_WARN([no `iolaus stacks' without libdw-dev (Debian) or elfutils-devel (Fedora)])])])
    AS_IF([test "$with_libdw" = yes && test $have_libdw = no],
        [AC_MSG_ERROR([--with-libdw was given, but elfutils/libdwfl.h is missing])])
    AM_CONDITIONAL([HAVE_LIBDW], [test $have_libdw = yes])])
