#include "transforms/kernels/kernels.h"

px_kernels px_kernels_for(unsigned cpu_features) {
    (void)cpu_features;
    return px_kernels_portable;
}

void px_write_output(const px_kernels *kernels, const px_image *image, const px_finish *finish,
                     void *slot) {
    if (finish->dtype == PX_F32)
        kernels->write_f32(slot, image, finish);
    else
        kernels->write_u8(slot, image, finish);
}
