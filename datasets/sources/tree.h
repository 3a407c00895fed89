/* Finding the image files under a folder. */
#ifndef PX_DATASETS_SOURCES_TREE_H
#define PX_DATASETS_SOURCES_TREE_H

#include "lib/core/buffer.h"

typedef struct px_tree_visitor {
    void *user;
    /* A folder directly under the root; the files that follow lie in it. */
    px_status (*top_folder)(void *user, const char *name, px_error *err);
    /* An image, or what may hold one but cannot be read: a broken link, a closed folder. */
    px_status (*file)(void *user, const char *relative_path, px_error *err);
} px_tree_visitor;

/* Visits in the byte order of names, a folder's files before its folders. `root` ends in a slash.
 * Links are followed, except back to an ancestor. `*ignored` counts the rest: files that are no
 * images, hidden and system entries, and stores. */
px_status px_walk_images(const char *root, const px_tree_visitor *visitor, uint64_t *ignored,
                         px_error *err);

/* Whether a file or folder of this name is clutter that systems and editors leave behind. */
bool px_is_clutter(px_bytes name);

#endif
