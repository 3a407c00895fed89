#include <unistd.h>

#include "datasets/sources/shards.h"
#include "datasets/sources/store.h"
#include "lib/core/base.h"
#include "lib/core/file.h"
#include "lib/core/staging.h"

extern const px_source_def px_source_cifar, px_source_folder, px_source_tfrecord,
    px_source_recordio, px_source_archive, px_source_arrays, px_source_image, px_source_table;

/* An LMDB is a folder too, so the order matters. */
static const px_source_def *const sources[] = {
    &px_source_store,    &px_source_shards,   &px_source_cifar,   &px_source_folder,
    &px_source_tfrecord, &px_source_recordio, &px_source_archive, &px_source_arrays,
    &px_source_image,    &px_source_table,
};

px_status px_source_for(const char *path, const px_source_def **out, px_error *err) {
    struct stat info;
    if (stat(path, &info) != 0 || access(path, R_OK) != 0) return px_fail_errno(err, "%s", path);
    if (px_is_staging_folder(path))
        return px_fail(err, PX_ECORRUPT, "%s is unfinished; --resume completes it", path);
    for (size_t i = 0; i < PX_COUNT(sources); i++) {
        *out = sources[i];
        if (sources[i]->matches(path)) return PX_OK;
    }
    if (S_ISREG(info.st_mode) && info.st_size == 0)
        return px_fail(err, PX_ENOTFOUND, "%s: the file is empty", path);
    return px_fail(
        err, PX_EUNSUPPORTED,
        "%s: not a folder of images, an archive, a table, an image or a dataset in any format that "
        "Pixmill reads",
        path);
}
