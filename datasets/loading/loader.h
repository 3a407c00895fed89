/* What a binding needs of the loader beyond <pixmill/loader.h>. */
#ifndef PX_DATASETS_LOADING_LOADER_H
#define PX_DATASETS_LOADING_LOADER_H

#include <pixmill/loader.h>

/* Waits at most `seconds`. True if px_loader_next() would now return at once. */
bool px_loader_wait(px_loader *loader, double seconds);

#endif
