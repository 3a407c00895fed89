#include "datasets/writer.h"

#include <dirent.h>
#include <errno.h>

#include "lib/core/base.h"
#include "lib/core/file.h"
#include "lib/core/staging.h"
#include "lib/store/lmdb.h"
#include "lib/store/offset_cache.h"

/* An LMDB key repeats the name for other tools' sake; the record has all of it. */
enum { MAX_NAME_IN_KEY = 240 };

struct px_writer {
    const px_store_format *format;
    px_staging staging;
    px_store_writer *store;
    px_manifest manifest;
    /* The latest record waits here, because the last one must carry the manifest. */
    px_buffer key, message;
};

/* A folder is replaced only if nothing but a dataset would go with it. */
static px_status check_replaceable(const char *path, px_error *err) {
    static const char *const ours[] = {".", "..", "data.mdb", "lock.mdb", ".DS_Store"};
    DIR *folder = opendir(path);
    if (!folder) return errno == EACCES ? px_fail_errno(err, "%s", path) : PX_OK;
    px_status status = PX_OK;
    for (struct dirent *entry; !status && (entry = readdir(folder));) {
        size_t i = 0;
        while (i < PX_COUNT(ours) && strcmp(entry->d_name, ours[i]) != 0) i++;
        if (i == PX_COUNT(ours))
            status =
                px_fail(err, PX_EEXIST, "%s is never replaced: it holds %s, which is no dataset",
                        path, entry->d_name);
    }
    closedir(folder);
    return status;
}

static px_status start(px_writer *writer, const char *destination, bool replace, px_error *err) {
    PX_TRY(check_replaceable(destination, err));
    PX_TRY(px_staging_begin(&writer->staging, destination, replace, err));
    return px_store_writer_open(writer->staging.draft, writer->format->name, PX_STORE_CREATE,
                                &writer->store, err);
}

px_status px_writer_open(const char *destination, const char *format_name, bool replace,
                         const px_classes *classes, px_writer **out, px_error *err) {
    const px_store_format *format;
    PX_TRY(px_store_format_for(destination, format_name, &format, err));
    if (format == &px_store_text)
        return px_fail(err, PX_EINVAL, "%s: a text store cannot hold images; use .lmdb or .bin",
                       destination);
    px_writer *writer = calloc(1, sizeof *writer);
    if (!writer) return px_fail_memory(err);
    writer->format = format;
    px_status status = px_classes_copy(&writer->manifest.classes, classes, err);
    if (!status) status = start(writer, destination, replace, err);
    if (status) px_writer_close(writer);
    *out = status ? NULL : writer;
    return status;
}

static px_status put_waiting_record(px_writer *writer, px_bytes manifest, px_error *err) {
    PX_TRY(px_record_seal(&writer->message, manifest, err));
    return px_store_put(writer->store, px_buffer_bytes(&writer->key),
                        px_buffer_bytes(&writer->message), err);
}

static void append_lmdb_key(px_buffer *key, uint64_t position, px_bytes name) {
    uint8_t prefix[PX_LMDB_PREFIX_SIZE];
    px_lmdb_key_prefix(position, prefix);
    size_t size = PX_MIN(name.size, MAX_NAME_IN_KEY);
    while (size > 0 && size < name.size && (name.data[size] & 0xc0) == 0x80) size--;
    px_buffer_append(key, prefix, sizeof prefix);
    px_buffer_append(key, name.data, size);
}

px_status px_writer_add(px_writer *writer, const px_stored_sample *sample, px_error *err) {
    const px_record *record = &sample->record;
    const uint64_t position = writer->manifest.summary.count;
    if (position > 0) PX_TRY(put_waiting_record(writer, (px_bytes){0}, err));

    bool lmdb = writer->format == &px_store_lmdb;
    px_buffer_clear(&writer->key);
    if (lmdb)
        append_lmdb_key(&writer->key, position, record->name);
    else
        px_buffer_append(&writer->key, record->name.data, record->name.size);
    PX_TRY(px_buffer_check(&writer->key, err));
    px_status status = px_record_write(&writer->message, lmdb ? &px_record_datum : &px_record_image,
                                       record, position, err);
    if (status)
        return px_fail_in_record(err, status, writer->staging.destination, position, record->name);
    px_manifest_add(&writer->manifest, sample);
    return PX_OK;
}

px_status px_writer_finish(px_writer *writer, px_error *err) {
    if (writer->manifest.summary.count == 0)
        return px_fail(err, PX_ENOTFOUND, "%s was not written: no image could be read",
                       writer->staging.destination);
    px_buffer manifest = {0};
    px_manifest_write(&manifest, &writer->manifest);
    px_status status = px_buffer_check(&manifest, err);
    if (!status) status = put_waiting_record(writer, px_buffer_bytes(&manifest), err);
    px_buffer_free(&manifest);
    if (status) return status;

    status = px_store_writer_close(writer->store, err);
    writer->store = NULL;
    if (!status) status = px_staging_publish(&writer->staging, err);
    if (!status) px_offset_cache_move(writer->staging.draft, writer->staging.destination);
    return status;
}

void px_writer_close(px_writer *writer) {
    if (!writer) return;
    px_store_writer_close(writer->store, NULL);
    px_staging_end(&writer->staging);
    px_manifest_free(&writer->manifest);
    px_buffer_free(&writer->key);
    px_buffer_free(&writer->message);
    free(writer);
}
