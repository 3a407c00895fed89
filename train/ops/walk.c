#include "train/ops/walk.h"

void px_walk_nest(px_walk *walk, int64_t extent, const int64_t steps[PX_TRACKS]) {
    walk->count *= (size_t)extent;
    if (extent == 1) return;
    bool merges = walk->rank > 0;
    for (int track = 0; merges && track < PX_TRACKS; track++)
        merges = walk->steps[track][walk->rank - 1] == steps[track] * extent;
    if (!merges) walk->dims[walk->rank++] = 1;
    walk->dims[walk->rank - 1] *= extent;
    for (int track = 0; track < PX_TRACKS; track++)
        walk->steps[track][walk->rank - 1] = steps[track];
}
