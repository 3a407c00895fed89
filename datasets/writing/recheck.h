/* Checking a store that an earlier run wrote, before it is built on or published. It may have lain
 * on the disk for days, and this is the last moment at which damage costs only time. */
#ifndef PX_DATASETS_WRITING_RECHECK_H
#define PX_DATASETS_WRITING_RECHECK_H

#include "lib/store/format.h"

#define PX_RECHECK_STAGE "checking earlier work"

/* Every record has its checksum, position and key, and nothing is decoded. A `finished` store also
 * ends in a manifest, and is safe for liblmdb. `observer` may be NULL; only its progress is used.
 */
px_status px_recheck_store(const char *path, const px_store_format *format, bool finished,
                           const px_observer *observer, px_error *err);

#endif
