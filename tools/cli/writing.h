/* What the commands that write a dataset share. */
#ifndef PX_CLI_WRITING_H
#define PX_CLI_WRITING_H

#include "tools/cli/cli.h"

/* For a command whose arguments have members of these names. */
#define CLI_OUTPUT_OPTIONS(type)                                                                   \
    {"no-index", NULL, CLI_FLAG, offsetof(type, no_index),                                         \
     .help = "save 5% of the size, and load JPEGs slower"},                                        \
        {"format", "NAME", CLI_TEXT, offsetof(type, format),                                       \
         .help = "lmdb, binfile, webdataset, recordio, tfrecord or folder"},                       \
        {"shards",                                                                                 \
         "N",                                                                                      \
         CLI_INT,                                                                                  \
         offsetof(type, shards),                                                                   \
         .help = "write a folder of N files",                                                      \
         .min = 1,                                                                                 \
         .max = 50000},                                                                            \
        {"append", NULL, CLI_FLAG, offsetof(type, append), .help = "add to DST, all or nothing"},  \
    {                                                                                              \
        "resume", NULL, CLI_FLAG, offsetof(type, resume), .help = "go on after an interruption"    \
    }

/* Says what is at `destination`, which a command has written since the time `start`. */
px_status cli_report_written(cli *run, const char *destination, uint64_t ignored, double start,
                             px_error *err);

#endif
