/* Writing datasets, and turning them back into files.
 *
 * Both calls work on several threads, give the same bytes at any thread count, and build their
 * output beside the destination, which appears only when it is complete. */
#ifndef PIXMILL_PACK_H
#define PIXMILL_PACK_H

#include <pixmill/dataset.h>

PX_BEGIN_DECLS

typedef struct px_pack_options {
    size_t size;
    const char *format; /* "lmdb" or "binfile"; default: by the ending, .lmdb or .bin */
    int threads;        /* default: the CPUs that affinity and the cgroup quota allow */
    px_on_error on_error;
    bool replace; /* an existing store may be replaced */
    px_observer observer;
} px_pack_options;

/* Copies every sample of `source` into a new store, after decoding it whole to check it. Image
 * files keep their bytes. `options` may be NULL.
 * PX_EEXIST: the destination exists. PX_EBUSY: another process is writing it. */
PX_API px_status px_pack(const px_dataset *source, const char *destination,
                         const px_pack_options *options, px_error *err);

typedef struct px_unpack_options {
    size_t size;
    int threads;
    int channels; /* for `as_png`: 1, 3 or 4; default: 1 if every image is grey, else 3 */
    px_on_error on_error;
    bool as_png;  /* write the decoded pixels to NAME.png, not the stored file to NAME */
    bool replace; /* the folder may exist; files in it of the same names are replaced */
    px_observer observer;
} px_unpack_options;

/* Writes each sample to a file under `folder`. Raw pixels become a PNG. A name that would lead
 * outside the folder, or that another sample has taken, is changed, with a warning. */
PX_API px_status px_unpack(const px_dataset *source, const char *folder,
                           const px_unpack_options *options, px_error *err);

PX_END_DECLS
#endif
