#include "tools/cli/cli.h"
#include "train/runtime/device.h"

static px_status run_devices(cli *run, const void *arguments, px_error *err) {
    (void)arguments;
    json_t *list = json_array();
    bool failed = false;
    for (const px_device_kind *kind = px_device_kinds; kind->name; kind++) {
        px_device *device = NULL;
        px_error cause;
        bool works = px_device_open(kind->name, run->threads, &device, &cause) == PX_OK;
        const char *detail = works ? device->backend->describe(device->context) : cause.message;
        failed |= json_array_append_new(
                      list, json_pack("{ss sb so}", "name", kind->name, "available", works,
                                      works ? "description" : "error", cli_json_text(detail))) != 0;
        if (!run->json) cli_print("%-6s %s%s", kind->name, works ? "" : "unavailable: ", detail);
        px_device_close(device);
    }
    px_status status =
        run->json ? cli_print_json(run, failed ? NULL : json_pack("{sO}", "devices", list), err)
                  : PX_OK;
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
