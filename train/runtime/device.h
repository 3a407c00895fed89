/* Devices: the names that users know, and the modules behind them. */
#ifndef PX_TRAIN_RUNTIME_DEVICE_H
#define PX_TRAIN_RUNTIME_DEVICE_H

#include "train/runtime/backend.h"

struct px_device {
    const px_backend *backend;
    void *context;
};

typedef struct px_device_kind {
    const char *name;
    const char *module; /* in the file pixmill-MODULE.so */
} px_device_kind;

/* Ends with a NULL name. */
extern const px_device_kind px_device_kinds[];

/* Copy a whole tensor, after checking that the caller has `size` right. `name` is for messages. */
px_status px_device_upload(const px_device *device, const px_tensor *to, const char *name,
                           const void *data, size_t size, px_error *err);
px_status px_device_download(const px_device *device, const px_tensor *from, const char *name,
                             void *data, size_t size, px_error *err);

#endif
