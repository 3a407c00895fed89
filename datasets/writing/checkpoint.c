#include "datasets/writing/checkpoint.h"

#include <xxhash.h>

#include "lib/core/base.h"
#include "lib/core/file.h"
#include "lib/record/wire.h"

enum {
    RELEASE = PX_TAG(1, BYTES),
    BASIS = PX_TAG(2, BYTES),
    MANIFEST = PX_TAG(3, BYTES),
    KEY = PX_TAG(4, BYTES),
    MESSAGE = PX_TAG(5, BYTES),
    NOTES = PX_TAG(6, BYTES),
    HASH_SIZE = 8, /* of all before it, at the end */
};

static bool parse(px_checkpoint *checkpoint) {
    px_bytes rest = px_buffer_bytes(&checkpoint->file), release = {0};
    if (rest.size < HASH_SIZE) return false;
    rest.size -= HASH_SIZE;
    if (XXH3_64bits(rest.data, rest.size) != px_load_le64(rest.data + rest.size)) return false;
    for (px_field field; px_take_field(&rest, &field);) {
        switch (field.tag) {
        case RELEASE: release = field.bytes; break;
        case BASIS:
            memcpy(&checkpoint->basis, field.bytes.data,
                   PX_MIN(field.bytes.size, sizeof(px_digest)));
            break;
        case MANIFEST: checkpoint->manifest = field.bytes; break;
        case KEY: checkpoint->key = field.bytes; break;
        case MESSAGE: checkpoint->message = field.bytes; break;
        case NOTES: checkpoint->notes = field.bytes; break;
        default: break;
        }
    }
    return px_bytes_equal(release, px_bytes_of_text(PX_VERSION));
}

void px_checkpoint_load(px_checkpoint *checkpoint, const char *path) {
    if (px_read_file(path, SIZE_MAX / 2, &checkpoint->file, NULL) || !parse(checkpoint))
        px_checkpoint_free(checkpoint);
}

px_status px_checkpoint_save(px_checkpoint *checkpoint, const char *path, px_digest basis,
                             const px_part *part, px_bytes notes, px_error *err) {
    px_buffer file = {0}, manifest = {0};
    px_manifest_write(&manifest, &part->manifest);
    file.failed = manifest.failed;
    px_put_bytes(&file, RELEASE, px_bytes_of_text(PX_VERSION));
    px_put_bytes(&file, BASIS, px_bytes_of(&basis, sizeof basis));
    px_put_bytes(&file, MANIFEST, px_buffer_bytes(&manifest));
    px_put_bytes(&file, KEY, px_buffer_bytes(&part->key));
    px_put_bytes(&file, MESSAGE, px_buffer_bytes(&part->message));
    px_put_bytes(&file, NOTES, notes);
    px_buffer_append(&file, &(uint64_t){XXH3_64bits(file.data, file.size)}, HASH_SIZE);
    px_buffer_free(&manifest);

    px_status status = px_buffer_check(&file, err);
    if (!status) status = px_replace_file(path, px_buffer_bytes(&file), err);
    if (status) {
        px_buffer_free(&file);
        return status;
    }
    px_checkpoint_free(checkpoint);
    checkpoint->file = file;
    parse(checkpoint);
    return PX_OK;
}

px_status px_checkpoint_restore(const px_checkpoint *checkpoint, px_part *part, px_error *err) {
    PX_TRY(px_manifest_parse(checkpoint->manifest, &part->manifest, err));
    px_buffer_append(&part->key, checkpoint->key.data, checkpoint->key.size);
    px_buffer_append(&part->message, checkpoint->message.data, checkpoint->message.size);
    PX_TRY(px_buffer_check(&part->key, err));
    return px_buffer_check(&part->message, err);
}

void px_checkpoint_free(px_checkpoint *checkpoint) {
    px_buffer_free(&checkpoint->file);
    *checkpoint = (px_checkpoint){0};
}
