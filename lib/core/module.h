/* Modules: parts of Pixmill that bring a large or optional library, and so are opened at run time.
 */
#ifndef PX_CORE_MODULE_H
#define PX_CORE_MODULE_H

#include "lib/core/error.h"

/* How every module's table begins. */
typedef struct px_module_head {
    uint32_t abi;
    const char *version; /* PX_VERSION */
} px_module_head;

/* Opens pixmill-NAME.so, and gives the table that it exports as `symbol`. The module stays loaded.
 *
 * PIXMILL_MODULES, if set, names the only folder to look in. Otherwise the first of these counts:
 *  1. the folder of the shared library or program that holds this code, links followed;
 *  2. the folder `pixmill` inside that;
 *  3. the folder `pixmill` inside each of the dynamic linker's, which include the run path of a
 *     program that is linked with the static library.
 *
 * PX_ENOTFOUND: there is no such file. PX_EUNSUPPORTED: it does not load, or is from another
 * release. Any thread may call. */
px_status px_module_load(const char *name, const char *symbol, uint32_t abi, const void **table,
                         px_error *err);

#endif
