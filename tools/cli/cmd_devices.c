#include <stdio.h>

#include "tools/cli/json.h"
#include "train/runtime/device.h"

enum { MOST_OF_A_KIND = 64 };

/* Opens the device, and lists it or the reason why not. A number past the last is not listed. */
static px_status list_device(const cli *run, const char *name, json_t **list) {
    px_device *device = NULL;
    px_error cause;
    px_status status = px_device_open(name, run->threads, &device, &cause);
    if (status == PX_ENOTFOUND) return status;
    const char *description = status ? NULL : device->backend->describe(device->context);
    const int64_t memory = status ? 0 : (int64_t)device->usage.total;
    /* clang-format off */
    px_json_append(list, json_pack("{ss sb so so so}",
        "name", name,
        "available", !status,
        "description", cli_json_text(description),
        "memory_bytes", cli_json_integer_if(!status, memory),
        "error", cli_json_text(status ? cause.message : NULL)));
    /* clang-format on */
    if (!run->json && status) cli_print("%-13s unavailable: %s", name, cause.message);
    if (!run->json && !status)
        cli_print("%-13s %.1f GB  %s", name, (double)memory / 1e9, description);
    px_device_close(device);
    return status;
}

/* A kind has either several back ends, between which its plain name chooses, or numbered devices,
 * of which the plain name is the first. */
static void list_kind(const cli *run, const px_device_kind *kind, json_t **list) {
    char name[32];
    if (list_device(run, kind->name, list) == PX_EUNSUPPORTED) return;
    for (size_t i = 0; kind->modules[1] && i < PX_COUNT(kind->modules); i++) {
        snprintf(name, sizeof name, "%s:%s", kind->name, kind->modules[i]);
        list_device(run, name, list);
    }
    for (int number = 1; !kind->modules[1] && number < MOST_OF_A_KIND; number++) {
        snprintf(name, sizeof name, "%s:%d", kind->name, number);
        if (list_device(run, name, list) == PX_ENOTFOUND) break;
    }
}

static px_status run_devices(cli *run, const void *arguments, px_error *err) {
    (void)arguments;
    json_t *list = json_array();
    for (const px_device_kind *kind = px_device_kinds; kind->name; kind++)
        list_kind(run, kind, &list);
    px_status status =
        run->json ? cli_print_json(run, json_pack("{sO}", "devices", list), err) : PX_OK;
    json_decref(list);
    return status;
}

const cli_command cli_devices = {
    .name = "devices",
    .operands = "",
    .summary = "List the devices that models can run on",
    .example = "pixmill devices",
    .shared = CLI_THREADS | CLI_JSON,
    .run = run_devices,
};
