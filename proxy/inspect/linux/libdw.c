#include "proxy/inspect/linux/libdw.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

bool libdw_load(struct libdw *dw, struct error *error)
{
    static const struct {
        const char *name;
        size_t offset;
    } functions[] = {
#define LOCATE(function) {#function, offsetof(struct libdw, function)},
        LIBDW_FUNCTIONS(LOCATE)
#undef LOCATE
    };
    void *library = dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return fail(error, "%s; install libdw1 (Debian) or elfutils-libs (Fedora)", dlerror());
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        void *address = dlsym(library, functions[i].name);
        if (!address)
            return fail(error, "libdw.so.1 lacks %s; install a newer elfutils", functions[i].name);
        memcpy((char *)dw + functions[i].offset, &address, sizeof address);
    }
    return true;
}
