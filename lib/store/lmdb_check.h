/* Checking all that liblmdb takes on trust, before it is given a file to write to. Damage that no
 * reader sees, as in the lists of free pages, would make it crash or write over records. */
#ifndef PX_STORE_LMDB_CHECK_H
#define PX_STORE_LMDB_CHECK_H

#include "lib/store/lmdb_pages.h"

/* Reads every branch and leaf. liblmdb looks at the pages of a large value only to delete it, so
 * those of the first `kept` records are not read. PX_ECORRUPT, or PX_EUNSUPPORTED. */
px_status px_lmdb_check(const px_lmdb_tree *tree, uint64_t kept, px_error *err);

#endif
