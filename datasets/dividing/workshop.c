#include "datasets/dividing/workshop.h"

#include <stdio.h>
#include <unistd.h>

#include "datasets/sources/shards.h"
#include "datasets/writing/note_file.h"
#include "lib/core/base.h"
#include "lib/core/folder.h"
#include "lib/core/text.h"

#define RECEIPTS ".receipts"

px_status px_workshop_name(px_workshop *shop, const char *staging_folder, px_output_format format,
                           int shards, px_error *err) {
    char *folder = px_format("%s/%d-%s", staging_folder, shards, px_output_format_name(format));
    *shop = (px_workshop){format, shards, folder, folder ? px_format("%s" RECEIPTS, folder) : NULL};
    return shop->receipts ? PX_OK : px_fail_memory(err);
}

static bool parse_name(const char *name, px_output_format *format, int *shards) {
    px_bytes rest = px_bytes_of_text(name);
    int64_t count;
    if (!px_ends_with(name, RECEIPTS) || !px_parse_int(px_take_until(&rest, '-'), &count) ||
        count < 1 || count > PX_MAX_SHARDS)
        return false;
    char format_name[32];
    const px_bytes word = px_take_until(&rest, '.');
    snprintf(format_name, sizeof format_name, "%.*s", (int)word.size, (const char *)word.data);
    *shards = (int)count;
    return px_output_format_for("", format_name, format, NULL) == PX_OK && px_can_shard(*format);
}

px_status px_workshop_find(px_workshop *shop, const char *staging_folder, px_error *err) {
    *shop = (px_workshop){0};
    px_status status = PX_OK;
    DIR *folder = opendir(staging_folder);
    for (struct dirent *entry;
         folder && (entry = px_next_entry(folder, staging_folder, &status, err));) {
        px_output_format format;
        int shards;
        if (!parse_name(entry->d_name, &format, &shards)) continue;
        status = shop->folder ? px_fail(err, PX_EMISMATCH,
                                        "%s holds shards of two jobs, %s and %d-%s; remove the "
                                        "older one's two folders",
                                        staging_folder, px_base_name(shop->folder), shards,
                                        px_output_format_name(format))
                              : px_workshop_name(shop, staging_folder, format, shards, err);
    }
    if (folder) closedir(folder);
    if (status || shop->folder) return status;
    return px_fail(err, PX_ENOTFOUND, "there are no shards to join in %s", staging_folder);
}

px_status px_workshop_create(const px_workshop *shop, px_error *err) {
    const char *const folders[] = {shop->folder, shop->receipts};
    for (size_t i = 0; i < PX_COUNT(folders); i++)
        if (mkdir(folders[i], 0777) != 0 && !px_is_folder(folders[i]))
            return px_fail_errno(err, "%s: cannot create it", folders[i]);
    return PX_OK;
}

void px_workshop_free(px_workshop *shop) {
    free(shop->folder);
    free(shop->receipts);
    *shop = (px_workshop){0};
}

char *px_workshop_shard_path(const px_workshop *shop, int index, int count) {
    return px_final_shard_path(shop->folder, shop->format, (uint64_t)index, (uint64_t)count);
}

static char *receipt_path(const px_workshop *shop, int index) {
    return px_format("%s/%d", shop->receipts, index);
}

/* 0 if it is not there. */
static uint64_t size_of(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 ? (uint64_t)info.st_size : 0;
}

px_status px_receipt_save(const px_workshop *shop, int index, px_receipt *receipt, px_error *err) {
    char *path = receipt_path(shop, index),
         *shard = px_workshop_shard_path(shop, index, shop->shards);
    if (shard && shop->format.sink) receipt->facts.file_size = size_of(shard);
    px_buffer file = {.failed = !path || !shard || receipt->bad_records.failed};
    px_buffer_append(&file, receipt->bad_records.data, receipt->bad_records.size);
    px_buffer_append(&file, &receipt->facts, sizeof receipt->facts);
    px_status status = px_save_note_file(path, &file, err);
    px_buffer_free(&file);
    free(path);
    free(shard);
    return status;
}

static px_status check_shard(const px_workshop *shop, const char *path, const px_receipt *receipt,
                             px_error *err) {
    const px_piece_result *written = &receipt->facts.result;
    if (written->summary.count == 0) return PX_OK;
    bool same = shop->format.sink && size_of(path) == receipt->facts.file_size;
    if (shop->format.store) {
        px_dataset *shard;
        px_status status = px_dataset_open(path, NULL, &shard, err);
        if (status)
            return status == PX_ENOTFOUND ? px_fail(err, PX_ECORRUPT, "%s is gone", path) : status;
        const px_manifest *manifest = shard->facts.manifest;
        same = manifest && px_digests_equal(manifest->digest, written->digest);
        px_dataset_close(shard);
    }
    return same ? PX_OK : px_fail(err, PX_ECORRUPT, "%s has changed since it was written", path);
}

static px_status read_receipt(const char *path, px_receipt *receipt, px_error *err) {
    px_buffer *file = &receipt->bad_records;
    if (access(path, F_OK) != 0) return px_fail_errno(err, "%s", path);
    if (!px_load_note_file(path, file) || file->size < sizeof receipt->facts)
        return px_fail(err, PX_ECORRUPT, "%s is damaged, or from another release", path);
    file->size -= sizeof receipt->facts;
    memcpy(&receipt->facts, file->data + file->size, sizeof receipt->facts);
    return PX_OK;
}

px_status px_receipt_load(const px_workshop *shop, int index, px_receipt *receipt, px_error *err) {
    char *path = receipt_path(shop, index),
         *shard = px_workshop_shard_path(shop, index, shop->shards);
    px_status status = path && shard ? read_receipt(path, receipt, err) : px_fail_memory(err);
    if (!status) status = check_shard(shop, shard, receipt, err);
    free(path);
    free(shard);
    return status;
}

px_status px_receipt_remove(const px_workshop *shop, int index, px_error *err) {
    char *path = receipt_path(shop, index);
    px_status status = path ? px_remove_tree(path, err) : px_fail_memory(err);
    free(path);
    return status;
}
