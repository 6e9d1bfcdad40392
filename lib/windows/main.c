/* The entry point of every program on Windows. Plain main would get its arguments in a code page
 * that cannot hold them all. */
#include "lib/os.h"
#include "lib/windows/win32.h"

#include <event2/thread.h>
#include <fcntl.h>
#include <io.h>

int _dowildcard = 0; /* a rank's `*` is not ours to expand */

int wmain(int argc, wchar_t **wide_argv);

int wmain(int argc, wchar_t **wide_argv)
{
    /* No dialog may hold a job. Children inherit this, so a missing DLL is an exit code too. */
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);

    WSADATA winsock;
    if (WSAStartup(MAKEWORD(2, 2), &winsock) != 0 || evthread_use_windows_threads() != 0) {
        os_complain("mpiexec: cannot start Winsock; check that SystemRoot is set\n");
        return 255;
    }

    struct strlist arguments = {0};
    for (int i = 0; i < argc; i++)
        strlist_take(&arguments, utf8_from(wide_argv[i]));
    return program_main(argc, arguments.items);
}
