#include "lib/core/base.h"
#include "lib/core/buffer.h"
#include "train/models/model.h"

extern const px_architecture px_mlp, px_cnn;

const px_architecture *const px_architectures[] = {&px_mlp, &px_cnn, NULL};

px_status px_architecture_find(const char *name, const px_architecture **out, px_error *err) {
    for (size_t i = 0; px_architectures[i]; i++)
        if (strcmp((*out = px_architectures[i])->name, name) == 0) return PX_OK;
    px_buffer names = {0};
    for (size_t i = 0; px_architectures[i]; i++)
        px_buffer_printf(&names, "%s%s", i ? ", " : "", px_architectures[i]->name);
    px_error_set(err, PX_EINVAL, "there is no model '%s'; the models are %s", name,
                 px_buffer_text(&names));
    px_buffer_free(&names);
    return PX_EINVAL;
}
