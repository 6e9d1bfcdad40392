#include "lib/os.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* A closed standard descriptor would be the next one that we open. Stdin then reads as empty, and
 * writing to the others fails, as it would have. */
static bool fill_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) != fd)
            return false;
    return true;
}

int main(int argc, char **argv)
{
    if (!fill_standard_descriptors()) {
        os_complain("mpiexec: cannot open /dev/null: %s\n", strerror(errno));
        return 255;
    }
    return program_main(argc, argv);
}
