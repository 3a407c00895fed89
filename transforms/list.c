#include "lib/core/base.h"
#include "transforms/custom.h"

#define TRANSFORMS(X)                                                                              \
    X(affine)                                                                                      \
    X(center_crop)                                                                                 \
    X(crop3)                                                                                       \
    X(crop5)                                                                                       \
    X(crop8)                                                                                       \
    X(crop_and_resize)                                                                             \
    X(cutmix)                                                                                      \
    X(five_crop)                                                                                   \
    X(flip)                                                                                        \
    X(flip_down)                                                                                   \
    X(hflip)                                                                                       \
    X(letterbox)                                                                                   \
    X(mixup)                                                                                       \
    X(normalize)                                                                                   \
    X(one_of)                                                                                      \
    X(pad)                                                                                         \
    X(perspective)                                                                                 \
    X(random_affine)                                                                               \
    X(random_crop)                                                                                 \
    X(random_perspective)                                                                          \
    X(random_resized_crop)                                                                         \
    X(random_rotation)                                                                             \
    X(resize)                                                                                      \
    X(resize_by_hw_list)                                                                           \
    X(resize_by_hw_range)                                                                          \
    X(resize_by_list)                                                                              \
    X(resize_by_range)                                                                             \
    X(rotate)                                                                                      \
    X(rotate_by_list)                                                                              \
    X(rotate_by_range)                                                                             \
    X(ten_crop)                                                                                    \
    X(vflip)

#define DECLARE(name) extern const px_transform px_transform_##name;
#define ADDRESS(name) &px_transform_##name,

TRANSFORMS(DECLARE)

const px_transform *px_transform_at(size_t index) {
    static const px_transform *const transforms[] = {TRANSFORMS(ADDRESS)};
    return index < PX_COUNT(transforms) ? transforms[index]
                                        : px_custom_transform_at(index - PX_COUNT(transforms));
}
