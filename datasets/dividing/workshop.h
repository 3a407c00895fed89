/* Where several processes build the shards of one dataset. It lies in the staging folder:
 *
 *     DST.partial/8-lmdb/shard-00003.lmdb     the shards, in the folder that will become DST
 *     DST.partial/8-lmdb.receipts/3           for each one that is complete
 */
#ifndef PX_DATASETS_DIVIDING_WORKSHOP_H
#define PX_DATASETS_DIVIDING_WORKSHOP_H

#include "datasets/output.h"
#include "datasets/writing/conversion.h"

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

/* What all shards of one dataset have in common. */
typedef struct px_shard_origin {
    uint64_t recipe;    /* as in the manifest */
    uint64_t selection; /* a hash of the order, and of the names left out */
    uint64_t listing;   /* of the source */
    uint64_t has_classes, repeats_samples;
} px_shard_origin;

/* Starts as {0}. */
typedef struct px_receipt {
    struct {
        px_shard_origin origin;
        px_piece_result result;
        uint64_t file_size; /* of a sink's shard */
    } facts;
    px_buffer bad_records; /* as px_log_bad_record() writes them */
} px_receipt;

/* After the shard has been written. */
px_status px_receipt_save(const px_workshop *shop, int index, px_receipt *receipt, px_error *err);
/* PX_ENOTFOUND: there is none. PX_ECORRUPT: it is damaged, or its shard is no longer as it says. */
px_status px_receipt_load(const px_workshop *shop, int index, px_receipt *receipt, px_error *err);
px_status px_receipt_remove(const px_workshop *shop, int index, px_error *err);

#endif
