/* Where several processes build the shards of one dataset. It lies in the staging folder:
 *
 *     DST.partial/8-lmdb/shard-00003.lmdb     the shards, in the folder that will become DST
 *     DST.partial/8-lmdb.receipts/3           for each one that is complete
 */
#ifndef PX_DATASETS_DIVIDING_WORKSHOP_H
#define PX_DATASETS_DIVIDING_WORKSHOP_H

#include "datasets/output.h"

typedef struct px_workshop {
    px_output_format format;
    int shards;
    char *folder, *receipts;
} px_workshop;

/* Names its folders, and makes none. Whatever the outcome, free it. */
px_status px_workshop_name(px_workshop *shop, const char *staging_folder, px_output_format format,
                           int shards, px_error *err);
/* Likewise, for the one that is there. PX_ENOTFOUND: none is. PX_EMISMATCH: several are. */
px_status px_workshop_find(px_workshop *shop, const char *staging_folder, px_error *err);
px_status px_workshop_create(const px_workshop *shop, px_error *err);
void px_workshop_free(px_workshop *shop);

/* Of shard `index` in a dataset that has `count`. For free(). */
char *px_workshop_shard_path(const px_workshop *shop, int index, int count);

#endif
