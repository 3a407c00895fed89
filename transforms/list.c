#include "lib/core/base.h"
#include "transforms/transform.h"

#define TRANSFORMS(X)                                                                              \
    X(center_crop)                                                                                 \
    X(hflip)                                                                                       \
    X(normalize)                                                                                   \
    X(random_crop)                                                                                 \
    X(random_resized_crop)                                                                         \
    X(resize)

#define DECLARE(name) extern const px_transform px_transform_##name;
#define ADDRESS(name) &px_transform_##name,

TRANSFORMS(DECLARE)

const px_transform *px_transform_at(size_t index) {
    static const px_transform *const transforms[] = {TRANSFORMS(ADDRESS)};
    return index < PX_COUNT(transforms) ? transforms[index] : NULL;
}
