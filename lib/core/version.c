#include <pixmill/core.h>

const char *px_version(void) {
    return PX_VERSION;
}
