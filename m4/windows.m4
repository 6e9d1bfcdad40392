# What a build for Windows needs: Windows 10's interfaces, C99's printf, wmain, and no DLL but the
# system's.
AC_DEFUN([IOLAUS_WINDOWS], [AS_IF([test $system = windows], [
    AC_DEFINE([_WIN32_WINNT], [0x0A00], [The oldest Windows that we run on])
    AC_DEFINE([__USE_MINGW_ANSI_STDIO], [1], [C99's printf on Windows])
    AC_DEFINE([SODIUM_STATIC], [1], [libsodium is linked in on Windows])
    AC_DEFINE([WIN32_LEAN_AND_MEAN], [1], [Keeps rare interfaces out of windows.h])
    AC_DEFINE([_X86INTRIN_H_INCLUDED], [1], [And gcc's intrinsics, which triple the time of a build])
    AC_DEFINE([__X86INTRIN_H], [1], [And clang's])
    LIBS="$LIBS -lws2_32 -liphlpapi -lbcrypt -lrpcrt4"])])
