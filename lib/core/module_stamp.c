/* Apart from module.c, so that a module takes nothing else from the archive with it. */
#include "lib/core/module.h"

/* mk/build.mk gives the checksum. */
const char px_module_stamp[] = PX_VERSION " (headers " PX_HEADER_CHECKSUM ")";
