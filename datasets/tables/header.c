#include "datasets/tables/header.h"

#include "datasets/tables/split.h"
#include "lib/core/api.h"
#include "lib/core/base.h"
#include "lib/core/text.h"

enum { MOST_TITLES = 32 };

#define NO_ROW SIZE_MAX

static const char *const words[] = {
    [PX_ROLE_INDEX] = "index idx unnamed0 row rowid",
    [PX_ROLE_ID] = "id idcode sampleid uid uuid key",
    [PX_ROLE_NAME] = "name",
    [PX_ROLE_PATH] = "path paths file files filename filenames filepath filepaths fname fileid "
                     "image images imageid imagename imagepath imagefile imagefilename img imgid "
                     "imgname imgpath imgfile photo picture",
    [PX_ROLE_LABEL] = "label labelid labelname class classid classname classindex classlabel "
                      "category categoryid categoryname target tag species variety breed "
                      "diagnosis outcome",
    [PX_ROLE_LABELS] = "labels classes categories tags targets",
};

/* The next letter or digit in lower case, or 0 at the end. */
static int next_letter(px_bytes *text) {
    while (text->size) {
        int c = text->data[0];
        *text = px_bytes_from(*text, 1);
        if (c >= 'A' && c <= 'Z') return c - 'A' + 'a';
        if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c >= 0x80) return c;
    }
    return 0;
}

bool px_same_words(px_bytes a, px_bytes b) {
    for (int letter; (letter = next_letter(&a)) == next_letter(&b);)
        if (letter == 0) return true;
    return false;
}

static bool is_among(const char *name, const char *list, char separator) {
    for (px_bytes rest = px_bytes_of_text(list ? list : ""); rest.size;)
        if (px_same_words(px_take_until(&rest, separator), px_bytes_of_text(name))) return true;
    return false;
}

px_role px_role_of(const char *column_name) {
    for (size_t role = PX_ROLE_INDEX; role < PX_COUNT(words); role++)
        if (is_among(column_name, words[role], ' ')) return (px_role)role;
    return PX_ROLE_UNKNOWN;
}

static bool is_number(const px_table *table, const char *cell) {
    double number;
    return px_table_number(table, px_bytes_of_text(cell), &number);
}

static size_t count_known_names(const px_table *table, const px_row *row,
                                const px_dataset_options *options) {
    size_t known = 0;
    for (px_cells cells = px_cells_of(row); cells.left;) {
        const char *cell = px_next_cell(&cells);
        if (!*cell || is_number(table, cell)) continue;
        known += px_role_of(cell) || is_among(cell, options->path_column, ',') ||
                 is_among(cell, options->label_columns, ',');
    }
    return known;
}

/* A title fills few of the columns, and not with numbers alone. */
static bool could_be_title(const px_table *table, const px_row *row, size_t width) {
    size_t filled = 0, numbers = 0;
    for (px_cells cells = px_cells_of(row); cells.left;) {
        const char *cell = px_next_cell(&cells);
        filled += *cell != 0;
        numbers += is_number(table, cell);
    }
    if (row->cells[0] == '#' && row->count != width) return true;
    return numbers < filled && 2 * filled <= width && row->count < width;
}

/* pandas calls nameless columns 0, 1, 2 and so on. */
static bool counts_columns(const px_row *row) {
    px_cells cells = px_cells_of(row);
    if (!*row->cells) px_next_cell(&cells);
    for (int64_t expected = 0, got; cells.left; expected++)
        if (!px_parse_int(px_bytes_of_text(px_next_cell(&cells)), &got) || got != expected)
            return false;
    return true;
}

/* Whether words stand above most of the next row's numbers; `otherwise` if that has none. */
static bool heads_numbers(const px_table *table, const px_row *row, bool otherwise) {
    size_t numbers = 0, headed = 0;
    for (px_cells above = px_cells_of(row), below = px_cells_of(row + 1); below.left;) {
        const char *name = px_next_cell(&above);
        if (!is_number(table, px_next_cell(&below)) || px_is_missing_value(name)) continue;
        numbers++;
        headed += !is_number(table, name);
    }
    return numbers ? 2 * headed > numbers : otherwise;
}

typedef struct start {
    size_t header, data;
    bool guessed; /* nothing in the header is a known name or stands above numbers */
} start;

static start find_start(const px_table *table, const px_dataset_options *options) {
    const px_row *rows = table->rows;
    const size_t width = px_usual_width(rows, table->count, 1);
    const size_t end = PX_MIN(table->count, MOST_TITLES);
    size_t image = 0, full = 0, named = NO_ROW, most_known = 0;
    while (image < end && !px_row_names_image(&rows[image])) image++;
    while (full < image && full + 1 < end && could_be_title(table, &rows[full], width)) full++;
    const bool has_images = image < end;

    for (size_t i = 0; i < image; i++) {
        size_t known = count_known_names(table, &rows[i], options);
        bool placed = i == full || (i > full && (known > 1 || has_images));
        if (!placed || known == 0 || known < most_known) continue;
        named = i;
        most_known = known;
    }
    if (named != NO_ROW) return (start){named, named + 1, false};

    size_t last = has_images && image > full ? image - 1 : full;
    if (last == image || last + 1 >= table->count) return (start){NO_ROW, full, false};
    if (heads_numbers(table, &rows[last], false)) return (start){last, last + 1, false};
    bool counting = counts_columns(&rows[last]) && (has_images || width > 3);
    if (counting || (has_images && heads_numbers(table, &rows[last], true)))
        return (start){last, last + 1, true};
    return (start){NO_ROW, full, false};
}

static bool same_cells(const px_row *a, const px_row *b) {
    px_cells left = px_cells_of(a), right = px_cells_of(b);
    while (left.left && left.left == right.left)
        if (strcmp(px_next_cell(&left), px_next_cell(&right)) != 0) return false;
    return left.left == right.left;
}

static px_status name_columns(px_table *table, const px_row *header, px_error *err) {
    /* R leaves the column of row names out of the header. */
    size_t unnamed = !header->padded && header->count + 1u == table->width;
    table->width = PX_MAX(table->width, header->count);
    table->names = calloc(table->width, sizeof *table->names);
    if (!table->names) return px_fail_memory(err);
    px_cells cells = px_cells_of(header);
    for (size_t i = 0; i < table->width; i++)
        table->names[i] = i < unnamed ? "" : px_next_cell(&cells);

    static const char listing[] = "index\0name\0label\0class\0width\0height\0channels";
    table->is_listing = same_cells(header, &(px_row){(char *)listing, .count = 7});
    return PX_OK;
}

px_status px_table_take_header(px_table *table, const px_dataset_options *options, px_error *err) {
    if (table->count == 0) return PX_OK;
    const start found = find_start(table, options);
    const bool has_header = found.header != NO_ROW;
    const px_row first = table->rows[0], header = has_header ? table->rows[found.header] : first;
    const size_t titles = found.data - has_header;
    if (titles)
        px_report_warning(&options->observer,
                          "%s: line %u: passed over %zu %s above the table, starting with '%.60s'",
                          table->path, first.line, titles, titles == 1 ? "row" : "rows",
                          first.cells);
    if (found.guessed)
        px_report_warning(&options->observer, "%s: line %u: took the row of '%.60s' for a header",
                          table->path, header.line, header.cells);
    size_t kept = 0;
    for (size_t i = found.data; i < table->count; i++) /* joined files repeat their header */
        if (!has_header || found.guessed || !same_cells(&table->rows[i], &header))
            table->rows[kept++] = table->rows[i];
    table->count = kept;
    table->width = px_usual_width(table->rows, table->count, 2);
    return has_header ? name_columns(table, &header, err) : PX_OK;
}
