#include "datasets/sources/tree.h"

#include <dirent.h>
#include <errno.h>
#include <strings.h>

#include "lib/codec/formats.h"
#include "lib/core/base.h"
#include "lib/core/file.h"
#include "lib/core/text.h"
#include "lib/store/format.h"

typedef struct walk {
    const px_tree_visitor *visitor;
    px_buffer path;
    size_t root_size;
    uint64_t ignored;
} walk;

typedef struct ancestor {
    struct stat identity;
    const struct ancestor *parent;
} ancestor;

typedef enum entry_kind { ENTRY_IGNORED, ENTRY_FILE, ENTRY_FOLDER } entry_kind;

bool px_is_clutter(px_bytes name) {
    static const char *const names[] = {
        "__MACOSX", "__pycache__", "Thumbs.db",    "desktop.ini",
        "@eaDir",   "lost+found",  "$RECYCLE.BIN", "System Volume Information"};
    for (size_t i = 0; i < PX_COUNT(names); i++)
        if (name.size == strlen(names[i]) &&
            strncasecmp((const char *)name.data, names[i], name.size) == 0)
            return true;
    return px_bytes_start_with(name, ".", 1);
}

static bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* True for the folders being walked, and for those above the root. */
static bool is_ancestor(const walk *w, const ancestor *chain, const struct stat *folder) {
    for (; chain; chain = chain->parent)
        if (same_file(&chain->identity, folder)) return true;
    char *root = strndup((const char *)w->path.data, w->root_size);
    char *above = root ? realpath(root, NULL) : NULL;
    bool found = false;
    for (char *slash; above && !found && (slash = strrchr(above, '/'));) {
        struct stat info;
        *slash = 0;
        found = stat(*above ? above : "/", &info) == 0 && same_file(&info, folder);
    }
    free(root);
    free(above);
    return found;
}

/* The entry's path is the walk's. */
static entry_kind classify(walk *w, const struct dirent *entry, const ancestor *chain) {
    const char *path = px_buffer_text(&w->path);
    if (px_is_clutter(px_bytes_of_text(entry->d_name))) return ENTRY_IGNORED;
    bool folder = entry->d_type == DT_DIR;
    if (!folder && entry->d_type != DT_REG) {
        struct stat info;
        if (stat(path, &info) != 0) return ENTRY_FILE; /* it may have led to images */
        folder = S_ISDIR(info.st_mode);
        if (folder && is_ancestor(w, chain, &info)) return ENTRY_IGNORED;
    }
    if (folder)
        return px_ends_with(path, ".partial") || px_store_format_at(path) ? ENTRY_IGNORED
                                                                          : ENTRY_FOLDER;
    return px_has_image_extension(entry->d_name) || px_file_looks_like_image(path) ? ENTRY_FILE
                                                                                   : ENTRY_IGNORED;
}

static int is_not_dots(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int by_bytes(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

static px_status enter(walk *w, size_t folder_size, const char *name, px_error *err) {
    w->path.size = folder_size;
    px_buffer_append(&w->path, name, strlen(name));
    return px_buffer_check(&w->path, err);
}

static px_status visit_file(walk *w, px_error *err) {
    return w->visitor->file(w->visitor->user, px_buffer_text(&w->path) + w->root_size, err);
}

static px_status walk_folder(walk *w, const ancestor *parent, px_error *err);

static px_status visit_entries(walk *w, struct dirent **entries, int count, const ancestor *chain,
                               px_error *err) {
    const size_t folder_size = w->path.size;
    for (int i = 0; i < count; i++) {
        PX_TRY(enter(w, folder_size, entries[i]->d_name, err));
        entry_kind kind = classify(w, entries[i], chain);
        entries[i]->d_type = kind == ENTRY_FOLDER ? DT_DIR : DT_REG;
        w->ignored += kind == ENTRY_IGNORED;
        if (kind == ENTRY_FILE) PX_TRY(visit_file(w, err));
    }
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_type != DT_DIR) continue;
        if (!chain->parent)
            PX_TRY(w->visitor->top_folder(w->visitor->user, entries[i]->d_name, err));
        PX_TRY(enter(w, folder_size, entries[i]->d_name, err));
        PX_TRY(enter(w, w->path.size, "/", err));
        PX_TRY(walk_folder(w, chain, err));
    }
    return PX_OK;
}

static px_status walk_folder(walk *w, const ancestor *parent, px_error *err) {
    const char *path = px_buffer_text(&w->path);
    ancestor self = {.parent = parent};
    struct dirent **entries;
    int count = stat(path, &self.identity) ? -1 : scandir(path, &entries, is_not_dots, by_bytes);
    if (count < 0)
        return parent && errno != ENOMEM ? visit_file(w, err) : px_fail_errno(err, "%s", path);
    px_status status = visit_entries(w, entries, count, &self, err);
    for (int i = 0; i < count; i++) free(entries[i]);
    free(entries);
    return status;
}

px_status px_walk_images(const char *root, const px_tree_visitor *visitor, uint64_t *ignored,
                         px_error *err) {
    walk w = {.visitor = visitor, .root_size = strlen(root)};
    px_status status = enter(&w, 0, root, err);
    if (!status) status = walk_folder(&w, NULL, err);
    px_buffer_free(&w.path);
    *ignored = w.ignored;
    return status;
}
