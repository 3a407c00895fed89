#include "tools/cli/classes.h"

#include <inttypes.h>
#include <stdio.h>

size_t cli_class_count(const px_dataset *dataset, const px_summary *summary) {
    enum { MOST_UNNAMED = 100000 };
    size_t named = px_dataset_class_count(dataset);
    if (named || !summary->labelled || summary->min_label < 0) return named;
    return summary->max_label < MOST_UNNAMED ? (size_t)summary->max_label + 1 : 0;
}

const char *cli_class_name(const px_dataset *dataset, int64_t label, char digits[24]) {
    const char *name = label == PX_NO_LABEL ? "" : px_dataset_class_name(dataset, label);
    if (name) return name;
    snprintf(digits, 24, "%" PRId64, label);
    return digits;
}

json_t *cli_json_classes(const px_dataset *dataset, const px_summary *summary) {
    json_t *names = json_array();
    char digits[24];
    for (size_t id = 0; names && id < cli_class_count(dataset, summary); id++) {
        if (!json_array_append_new(names,
                                   cli_json_text(cli_class_name(dataset, (int64_t)id, digits))))
            continue;
        json_decref(names);
        names = NULL;
    }
    return names;
}
