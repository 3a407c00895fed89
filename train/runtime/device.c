#include "train/runtime/device.h"

#include <dlfcn.h>
#include <link.h>

#include "lib/core/cpu.h"
#include "lib/core/file.h"

const px_device_kind px_device_kinds[] = {{"cpu", "openblas"}, {0}};

/* The folder of the shared library or executable that holds this code, for free(). */
static char *own_folder(void) {
    Dl_info info;
    struct link_map *object = NULL;
    dladdr1(px_device_kinds, &info, (void **)&object, RTLD_DL_LINKMAP);
    char *path = realpath(object && *object->l_name ? object->l_name : "/proc/self/exe", NULL);
    if (path) path[px_base_name(path) - path - 1] = 0;
    return path;
}

static px_status find_module(const char *module, char **path, px_error *err) {
    const char *chosen = secure_getenv("PIXMILL_MODULES");
    char *folder = chosen && *chosen ? strdup(chosen) : own_folder();
    if (!folder) return px_fail_errno(err, "cannot find the folder of Pixmill's modules");
    *path = px_format("%s/pixmill-%s.so", folder, module);
    free(folder);
    return *path ? PX_OK : px_fail_memory(err);
}

/* A module stays loaded, because the libraries that it brings may have threads of their own. */
static px_status load_module(const char *path, const px_backend **out, px_error *err) {
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!module)
        return px_fail(err, PX_EUNSUPPORTED,
                       "its module does not load: %s (`make` builds it beside the program; "
                       "PIXMILL_MODULES names another folder)",
                       dlerror());
    const px_backend *table = *out = dlsym(module, PX_BACKEND_SYMBOL);
    dlclose(module);
    if (!table) return px_fail(err, PX_EUNSUPPORTED, "%s is not a back end of Pixmill", path);
    if (table->abi != PX_BACKEND_ABI || strcmp(table->version, PX_VERSION) != 0)
        return px_fail(err, PX_EUNSUPPORTED, "%s is from Pixmill %s (interface %u), not %s (%d)",
                       path, table->version, table->abi, PX_VERSION, PX_BACKEND_ABI);
    return PX_OK;
}

static px_status find_kind(const char *name, const px_device_kind **out, px_error *err) {
    for (*out = px_device_kinds; (*out)->name; ++*out)
        if (strcmp((*out)->name, name) == 0) return PX_OK;
    return px_fail(err, PX_EINVAL, "this build has no device '%s'; `pixmill devices` lists them",
                   name);
}

px_status px_device_open(const char *name, int threads, px_device **out, px_error *err) {
    *out = NULL;
    const px_device_kind *kind = px_device_kinds;
    if (name) PX_TRY(find_kind(name, &kind, err));
    PX_TRY(px_resolve_threads(&threads, err));
    px_device *device = calloc(1, sizeof *device);
    if (!device) return px_fail_memory(err);
    char *path = NULL;
    px_status status = find_module(kind->module, &path, err);
    if (!status) status = load_module(path, &device->backend, err);
    if (!status) status = device->backend->open(threads, &device->context, err);
    free(path);
    if (status) {
        free(device);
        return px_fail_within(err, status, "device %s", kind->name);
    }
    *out = device;
    return PX_OK;
}

void px_device_close(px_device *device) {
    if (device) device->backend->close(device->context);
    free(device);
}

static px_status check_size(const px_tensor *tensor, const char *name, size_t size, px_error *err) {
    if (size == px_tensor_size(tensor)) return PX_OK;
    return px_fail(err, PX_EMISMATCH, "'%s' is %s and takes %zu bytes, not %zu", name,
                   PX_SHAPE_TEXT(&tensor->shape), px_tensor_size(tensor), size);
}

px_status px_device_upload(const px_device *device, const px_tensor *to, const char *name,
                           const void *data, size_t size, px_error *err) {
    PX_TRY(check_size(to, name, size, err));
    return size ? device->backend->upload(device->context, to, data, err) : PX_OK;
}

px_status px_device_download(const px_device *device, const px_tensor *from, const char *name,
                             void *data, size_t size, px_error *err) {
    PX_TRY(check_size(from, name, size, err));
    return size ? device->backend->download(device->context, from, data, err) : PX_OK;
}
