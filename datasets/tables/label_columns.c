#include "datasets/tables/label_columns.h"

#include "lib/core/api.h"
#include "lib/core/base.h"

static bool is_chosen(const px_table *table, const px_column *columns) {
    for (size_t c = 0; c < table->width; c++)
        if (columns[c].is_label) return true;
    return false;
}

static px_status fail_choice(const px_table *table, size_t one, size_t other, px_error *err) {
    const px_row *row = table->rows;
    return px_fail(err, PX_EINVAL,
                   "%s: line %u: the label could be '%.80s' in column %s or '%.80s' in column %s; "
                   "choose with --label-column, or give --label-type none",
                   table->path, row->line, px_cell_at(row, one), px_title_of(table, one).text,
                   px_cell_at(row, other), px_title_of(table, other).text);
}

/* Two columns that the header calls labels may be integers and their names. */
static px_status choose_by_header(px_labels *labels, px_column *columns, size_t path_column,
                                  px_error *err) {
    const px_table *table = labels->table;
    size_t found[2], count = 0, empty = PX_NO_COLUMN;
    for (size_t c = 0; c < table->width; c++) {
        if (columns[c].role < PX_ROLE_LABEL || c == path_column) continue;
        if (columns[c].filled == 0) {
            empty = PX_MIN(empty, c);
            continue;
        }
        columns[c].is_label = true;
        if (count < 2) found[count] = c;
        count++;
    }
    if (count == 0 && empty != PX_NO_COLUMN) columns[empty].is_label = true;
    if (count < 2 || labels->type > PX_LABELS_CLASS) return PX_OK;
    const bool first_is_id = table->is_listing || px_holds_integers(&columns[found[0]]);
    const size_t id = found[!first_is_id], name = found[first_is_id];
    if (!table->is_listing &&
        (count > 2 || !px_holds_integers(&columns[id]) || px_holds_numbers(&columns[name])))
        return fail_choice(table, found[0], found[1], err);
    labels->id_column = id;
    columns[id].is_label = false;
    return PX_OK;
}

/* MXNet's rows are an index, numbers and a path. */
static bool is_mxnet_list(const px_table *table, const px_column *columns, size_t path_column) {
    if (table->names || table->width < 3 || path_column + 1 != table->width) return false;
    for (size_t c = 1; c < path_column; c++)
        if (!px_holds_numbers(&columns[c])) return false;
    return px_holds_integers(&columns[0]);
}

px_status px_choose_image_labels(px_labels *labels, px_column *columns, size_t path_column,
                                 const px_observer *observer, px_error *err) {
    const px_table *table = labels->table;
    if (labels->type == PX_LABELS_NONE || is_chosen(table, columns)) return PX_OK;
    PX_TRY(choose_by_header(labels, columns, path_column, err));
    if (is_chosen(table, columns)) return PX_OK;
    const bool mxnet = is_mxnet_list(table, columns, path_column);
    if (mxnet && table->width > 3 && labels->type == PX_LABELS_AUTO)
        labels->type = PX_LABELS_FLOATS;
    for (size_t c = mxnet; c < table->width; c++) {
        bool unnamed = !table->names || !*table->names[c];
        if (c == path_column || (unnamed && columns[c].filled == 0)) continue;
        if (columns[c].role == PX_ROLE_NAME && labels->type == PX_LABELS_AUTO)
            px_report_warning(observer, "%s: column %s is no label unless --label-column says so",
                              table->path, px_title_of(table, c).text);
        columns[c].is_label = !px_identifies_rows(&columns[c]);
    }
    return PX_OK;
}

/* Small integers that vary, unlike the last pixel of an image, which is nearly always 0. */
static bool could_be_classes(const px_column *column) {
    enum { MOST_CLASSES = 1000 };
    return px_holds_integers(column) && column->least >= -1 && column->most <= MOST_CLASSES &&
           column->least < column->most && 10 * column->zeros <= 9 * column->numbers;
}

/* Without a header the label is first, as SINGA has it, or last. */
static px_status choose_an_end(const px_table *table, const px_column *columns, size_t *out,
                               px_error *err) {
    const size_t last = table->width - 1;
    const bool first_fits = px_holds_integers(&columns[0]);
    *out = first_fits ? 0 : last;
    return first_fits != could_be_classes(&columns[last]) ? PX_OK
                                                          : fail_choice(table, 0, last, err);
}

px_status px_choose_number_labels(px_labels *labels, px_column *columns,
                                  const px_observer *observer, px_error *err) {
    const px_table *table = labels->table;
    if (is_chosen(table, columns)) return PX_OK;
    PX_TRY(choose_by_header(labels, columns, PX_NO_COLUMN, err));
    if (is_chosen(table, columns)) return PX_OK;
    size_t text = PX_NO_COLUMN;
    for (size_t c = 0; c < table->width; c++) {
        if (!columns[c].filled || px_holds_numbers(&columns[c]) || px_identifies_rows(&columns[c]))
            continue;
        if (text != PX_NO_COLUMN) return fail_choice(table, text, c, err);
        text = c;
    }
    if (text != PX_NO_COLUMN) columns[text].is_label = true;
    if (text != PX_NO_COLUMN || labels->type == PX_LABELS_NONE) return PX_OK;
    if (table->names) return fail_choice(table, 0, table->width - 1, err);
    size_t end;
    PX_TRY(choose_an_end(table, columns, &end, err));
    columns[end].is_label = true;
    px_report_warning(observer,
                      "%s has no header, so column %zu is taken for the label; --label-column "
                      "chooses another",
                      table->path, end + 1);
    return PX_OK;
}
