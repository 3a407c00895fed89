#include "datasets/audit/dedupe.h"
#include "tools/cli/audit.h"
#include "tools/cli/classes.h"

typedef struct dedupe_arguments {
    bool near;
    const char *out, *format;
} dedupe_arguments;

static const cli_option options[] = {
    CLI_NEAR_OPTION(dedupe_arguments),
    {"out", "DST", CLI_TEXT, offsetof(dedupe_arguments, out),
     .help = "write a copy with only the first-listed member of each group"},
    {"format", "NAME", CLI_TEXT, offsetof(dedupe_arguments, format), .help = CLI_FORMAT_HELP},
    {0},
};

typedef struct report {
    cli *run;
    const px_duplicates *found;
    px_reader **readers;
    cli_json_list groups;
    px_buffer text;
    json_t *leaks, *conflicts; /* positions among the groups */
} report;

static px_status show_member(report *r, uint32_t record, bool leads, px_error *err) {
    const size_t source = px_duplicates_locate(r->found, &record);
    const px_dataset *dataset = r->found->sources[source];
    const char *path = r->run->operands[source];
    const px_sample_info *info;
    PX_TRY(px_reader_seek(r->readers[source], record, &info, err));
    const bool labelled = info->label != PX_NO_LABEL;
    if (!r->run->json) {
        cli_print("  %s  %s: %s  (%s%s%dx%d)", leads ? "keep" : "copy", path, info->name,
                  PX_CLASS_TEXT(dataset, info->label), labelled ? ", " : "", info->width,
                  info->height);
        return PX_OK;
    }
    px_buffer_clear(&r->text);
    px_buffer_printf(&r->text, "%s", leads ? "[" : ", ");
    /* clang-format off */
    PX_TRY(cli_append_json(&r->text, json_pack("{so so so so sI}",
        "source", cli_json_text(path),
        "name", cli_json_text(info->name),
        "label", cli_json_integer_if(labelled, info->label),
        "class", cli_json_class(dataset, info->label),
        "index", (json_int_t)record), err));
    /* clang-format on */
    return cli_write_buffer(&r->text, err);
}

static px_status show_group(report *r, uint32_t leader, uint32_t position, px_error *err) {
    const px_groups *groups = &r->found->groups;
    const bool leak = px_group_leaks(r->found, leader);
    const bool conflict = px_group_conflicts(groups, &r->found->census, leader);
    if ((leak && json_array_append_new(r->leaks, json_integer(position))) ||
        (conflict && json_array_append_new(r->conflicts, json_integer(position))))
        return px_fail_memory(err);
    if (r->run->json)
        PX_TRY(cli_begin_json_item(&r->groups, err));
    else if (r->run->quiet)
        return PX_OK;
    else
        cli_print("group %u%s%s", position + 1, leak ? ", LEAK between datasets" : "",
                  conflict ? ", CONFLICT of labels" : "");
    for (uint32_t i = leader; i != PX_GROUP_END; i = groups->next[i])
        PX_TRY(show_member(r, i, i == leader, err));
    return r->run->json ? cli_write(px_bytes_of_text("]"), err) : PX_OK;
}

static px_status show_all(report *r, const char *out, px_error *err) {
    const px_census *census = &r->found->census;
    const px_groups *groups = &r->found->groups;
    for (uint32_t i = 0, position = 0; i < census->count; i++)
        if (px_leads_group(groups, i)) PX_TRY(show_group(r, i, position++, err));
    const uint32_t kept = census->good - groups->copies;
    if (r->run->json) {
        /* clang-format off */
        return cli_end_json_list(r->run, &r->groups, json_pack("{sO sO sI sI sI}",
            "leaks", r->leaks,
            "conflicts", r->conflicts,
            "records", (json_int_t)census->good,
            "copies", (json_int_t)groups->copies,
            "kept", (json_int_t)kept), err);
        /* clang-format on */
    }
    cli_print("records: %u, groups: %u, copies: %u, leaks: %zu, conflicts: %zu", census->good,
              groups->count, groups->copies, json_array_size(r->leaks),
              json_array_size(r->conflicts));
    if (out && !r->run->quiet) cli_print("%s: %u record%s", out, kept, cli_plural(kept));
    return PX_OK;
}

static px_status run_dedupe(cli *run, const void *arguments, px_error *err) {
    const dedupe_arguments *given = arguments;
    const px_audit_options audit = cli_audit_options(run, given->near, given->format);
    if (given->format && !given->out) return px_fail(err, PX_EINVAL, "--format needs --out");
    const size_t count = (size_t)run->operand_count;
    px_duplicates found = {0};
    px_dataset **sources = calloc(count, sizeof(px_dataset *));
    report r = {run,
                &found,
                calloc(count, sizeof(px_reader *)),
                {.key = "groups"},
                .leaks = json_array(),
                .conflicts = json_array()};
    const bool ready = sources && r.readers && r.leaks && r.conflicts;
    px_status status = ready ? PX_OK : px_fail_memory(err);
    for (size_t i = 0; i < count && !status; i++) {
        status = cli_open_dataset(run, run->operands[i], &sources[i], err);
        if (!status) status = px_reader_open(sources[i], &r.readers[i], err);
    }
    if (!status)
        status =
            px_dedupe((const px_dataset *const *)sources, count, given->out, &audit, &found, err);
    if (!status) status = show_all(&r, given->out, err);
    px_duplicates_free(&found);
    for (size_t i = 0; i < count && ready; i++) {
        px_reader_close(r.readers[i]);
        px_dataset_close(sources[i]);
    }
    px_buffer_free(&r.text);
    json_decref(r.leaks);
    json_decref(r.conflicts);
    free(r.readers);
    free(sources);
    return status;
}

const cli_command cli_dedupe = {
    .name = "dedupe",
    .operands = "SRC...",
    .summary = "Find duplicates, leaks between datasets and conflicting labels",
    .details =
        "Duplicates have the same decoded pixels. Each group lists first the member to keep: "
        "the one with most pixels, and of those the earliest. Sources are never changed.",
    .example = "pixmill dedupe train.lmdb val.lmdb --near",
    .min_operands = 1,
    .max_operands = -1,
    .shared = CLI_SOURCE | CLI_THREADS | CLI_ON_ERROR | CLI_FORCE | CLI_JSON,
    .options = options,
    .arguments_size = sizeof(dedupe_arguments),
    .run = run_dedupe,
};
