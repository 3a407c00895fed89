/* Results and messages. Names come from users' files, so nothing is printed unescaped. */
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/core/json.h"
#include "lib/core/text.h"
#include "tools/cli/cli.h"

static bool results_dropped;

void cli_drop_results(void) {
    results_dropped = true;
}

__attribute__((format(printf, 2, 0))) static void print_line(FILE *to, const char *format,
                                                             va_list args) {
    char *text;
    px_buffer line = {0};
    if (vasprintf(&text, format, args) >= 0) {
        px_append_printable(&line, px_bytes_of_text(text), false);
        free(text);
    } else {
        line.failed = true;
    }
    cli_progress_clear();
    fprintf(to, "%s\n", line.failed ? "pixmill: out of memory" : px_buffer_text(&line));
    px_buffer_free(&line);
}

void cli_print(const char *format, ...) {
    if (results_dropped) return;
    va_list args;
    va_start(args, format);
    print_line(stdout, format, args);
    va_end(args);
}

void cli_say(const char *format, ...) {
    va_list args;
    va_start(args, format);
    fflush(stdout); /* keeps the order if both streams go to one place */
    print_line(stderr, format, args);
    va_end(args);
}

json_t *cli_json_text(const char *text) {
    if (!text) return json_null();
    px_buffer valid = {0};
    for (px_bytes rest = px_bytes_of_text(text); rest.size;) {
        size_t length = px_utf8_length(rest);
        if (length)
            px_buffer_append(&valid, rest.data, length);
        else
            px_buffer_printf(&valid, "\\x%02x", rest.data[0]);
        rest = px_bytes_from(rest, length ? length : 1);
    }
    json_t *string = valid.failed ? NULL : json_string(px_buffer_text(&valid));
    px_buffer_free(&valid);
    return string;
}

px_status cli_write(px_bytes bytes, px_error *err) {
    if (bytes.size && !results_dropped && fwrite(bytes.data, bytes.size, 1, stdout) != 1)
        return px_fail_errno(err, "cannot write to standard output");
    return PX_OK;
}

bool cli_output_is_file(void) {
    struct stat info;
    return fstat(STDOUT_FILENO, &info) == 0 && S_ISREG(info.st_mode);
}

px_status cli_append_json(px_buffer *out, json_t *value, px_error *err) {
    const size_t flags = JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9);
    px_json_dump(value, flags, out);
    json_decref(value);
    return px_buffer_check(out, err);
}

px_status cli_print_json(cli *run, json_t *result, px_error *err) {
    px_buffer text = {.failed = run->bad && json_object_set(result, "bad", run->bad) != 0};
    px_status status = cli_append_json(&text, result, err);
    cli_progress_clear();
    if (!status) status = cli_write(px_buffer_bytes(&text), err);
    px_buffer_free(&text);
    return status ? status : cli_write(px_bytes_of_text("\n"), err);
}

void cli_append_cell(px_buffer *line, const char *text) {
    px_bytes cell = px_bytes_of_text(text);
    double number;
    if (*text && strchr("=+-@\"", *text) && !px_parse_real(cell, &number)) {
        px_buffer_printf(line, "\\x%02x", *text);
        cell = px_bytes_from(cell, 1);
    }
    px_append_printable(line, cell, true);
}
