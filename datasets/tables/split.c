#include "datasets/tables/split.h"

#include <strings.h>

#include "lib/codec/formats.h"
#include "lib/core/base.h"
#include "lib/core/text.h"

enum { SAMPLED_ROWS = 200, SAMPLED_BYTES = 1 << 18 };

/* Cells are written over the text that has been read, which is never shorter. The text ends with a
 * line end. */
typedef struct splitter {
    char *read, *write;
    char delimiter;
    uint32_t line;
    px_row row;
    uint32_t cells; /* in this row, the empty ones too */
} splitter;

/* The length of the space, tab, no-break space or stray byte order mark that starts `text`. */
static size_t blank_length(const char *text, size_t size) {
    px_bytes bytes = px_bytes_of(text, size);
    if (size == 0) return 0;
    if (*text == ' ' || *text == '\t') return 1;
    if (px_bytes_start_with(bytes, "\xc2\xa0", 2)) return 2;
    return px_bytes_start_with(bytes, "\xef\xbb\xbf", 3) ? 3 : 0;
}

static void trim(char **start, char **end) {
    for (size_t size; (size = blank_length(*start, (size_t)(*end - *start)));) *start += size;
    for (size_t size = 1; size <= 2 && size <= (size_t)(*end - *start); size++) {
        if (blank_length(*end - size, size) != size) continue;
        *end -= size;
        size = 0;
    }
}

/* Overwrites the byte at `end`. */
static void put_cell(splitter *self, char *start, char *end) {
    trim(&start, &end);
    memmove(self->write, start, (size_t)(end - start));
    self->write += end - start;
    *self->write++ = 0;
    self->cells++;
    if (start < end) self->row.count = self->cells;
}

/* The quote that closes the one before `text`, or NULL. */
static char *closing_quote(char *text) {
    while ((text = strchr(text, '"')) && text[1] == '"') text += 2;
    return text;
}

static char *skip_padding(char *text, char delimiter) {
    while (*text != delimiter && (*text == ' ' || *text == '\t')) text++;
    return text;
}

static bool ends_cell(char c, char delimiter) {
    return c == delimiter || c == '\n';
}

/* Returns the new end. */
static char *undouble_quotes(splitter *self, char *start, const char *end) {
    char *kept = start;
    for (const char *at = start; at < end; at += *at == '"' ? 2 : 1) {
        self->line += *at == '\n';
        *kept++ = *at;
    }
    return kept;
}

/* False if a quote is never closed. One that does not enclose its whole cell is just text. */
static bool split_delimited_row(splitter *self) {
    for (char after = self->delimiter; after == self->delimiter;) {
        char *start = skip_padding(self->read, self->delimiter), *stop = NULL, *end = NULL;
        char *quote = start + (*start == '='); /* ="007" keeps zeros in a spreadsheet */
        if (*quote == '"') {
            char *close = closing_quote(quote + 1);
            if (!close) return false;
            char *next = skip_padding(close + 1, self->delimiter);
            if (ends_cell(*next, self->delimiter)) {
                stop = next;
                start = quote + 1;
                end = undouble_quotes(self, start, close);
            } else if (memchr(quote, '\n', (size_t)(close - quote))) {
                return false;
            }
        }
        if (!stop) {
            for (stop = start; !ends_cell(*stop, self->delimiter);) stop++;
            end = stop;
        }
        after = *stop;
        self->read = stop + 1;
        put_cell(self, start, end);
    }
    return true;
}

static char *word_end(char *at, const char *end) {
    while (at < end && *at != ' ' && *at != '\t') at++;
    return at;
}

static bool all_words_are_numbers(char *at, const char *end) {
    for (char *stop; at < end; at = stop + 1) {
        double number;
        stop = word_end(at, end);
        if (stop > at && !px_parse_real(px_bytes_of(at, (size_t)(stop - at)), &number))
            return false;
    }
    return true;
}

static bool ends_like_image(const char *start, const char *end) {
    char tail[8] = {0};
    end -= end > start && end[-1] == '"';
    size_t size = PX_MIN((size_t)(end - start), sizeof tail - 1);
    memcpy(tail, end - size, size);
    return px_has_image_extension(tail);
}

/* A path may hold spaces, so it ends with its extension or, failing that, at the last space. */
static char *path_end(char *start, char *end) {
    char *last_space = NULL;
    for (char *at = end; at > start; at--) {
        if (at < end && *at != ' ' && *at != '\t') continue;
        if (ends_like_image(start, at)) return at;
        if (at < end && !last_space) last_space = at;
    }
    return last_space ? last_space : end;
}

static void put_unquoted(splitter *self, char *start, char *end) {
    trim(&start, &end);
    bool quoted = end - start >= 2 && *start == '"' && end[-1] == '"';
    put_cell(self, start + quoted, end - quoted);
}

/* A path, then one label or any number of numbers. */
static void split_list_row(splitter *self) {
    char *start = self->read, *end = start + strcspn(start, "\n");
    self->read = end + 1;
    trim(&start, &end);
    if (!all_words_are_numbers(start, end)) {
        char *stop = path_end(start, end);
        put_unquoted(self, start, stop);
        start = stop + 1;
    }
    if (!all_words_are_numbers(start, end)) {
        put_unquoted(self, start, end);
        return;
    }
    for (char *stop; start < end; start = stop + 1)
        if ((stop = word_end(start, end)) > start) put_cell(self, start, stop);
}

static px_status split_rows(px_table *table, char *text, size_t most, px_error *err) {
    splitter self = {text, text, table->delimiter, .line = 1};
    for (; *self.read && table->count < most; self.line++) {
        self.row = (px_row){.cells = self.write, .line = self.line};
        self.cells = 0;
        if (table->delimiter == ' ')
            split_list_row(&self);
        else if (!split_delimited_row(&self))
            return px_fail(err, PX_ECORRUPT,
                           "%s: line %u: a quote opens a cell, and none closes it", table->path,
                           self.line);
        if (self.row.count == 0) continue;
        self.row.padded = self.cells > self.row.count;
        if (!px_grow(&table->rows, &table->capacity, table->count + 1, sizeof *table->rows))
            return px_fail_memory(err);
        table->rows[table->count++] = self.row;
    }
    return PX_OK;
}

size_t px_usual_width(const px_row *rows, size_t count, size_t least) {
    size_t best = count ? rows[0].count : 0, best_votes = 0;
    count = PX_MIN(count, SAMPLED_ROWS);
    for (size_t i = 0; i < count; i++) {
        size_t votes = 0;
        for (size_t j = 0; j < count; j++) votes += rows[j].count == rows[i].count;
        if (rows[i].count < least || votes < best_votes) continue;
        best = rows[i].count;
        best_votes = votes;
    }
    return best;
}

bool px_row_names_image(const px_row *row) {
    for (px_cells cells = px_cells_of(row); cells.left;)
        if (px_has_image_extension(px_next_cell(&cells))) return true;
    return false;
}

/* Above all a delimiter should lay bare the names of images; next, it should cut rows alike. */
static long score_of(const px_table *trial) {
    size_t width = px_usual_width(trial->rows, trial->count, 2);
    long images = 0, cut = 0, alike = 0;
    for (const px_row *row = trial->rows; row && row < trial->rows + trial->count; row++) {
        images += px_row_names_image(row);
        cut += row->count > 1 || row->padded;
        alike += row->count > 1 && row->count == width;
    }
    long evenness = trial->delimiter == ' ' ? 0 : 2 * cut > (long)trial->count ? alike + 1 : -1;
    return images * 2 * SAMPLED_ROWS + evenness;
}

/* Tries each on a copy of the first rows. */
static px_status find_delimiter(px_table *table, px_bytes text, px_error *err) {
    px_table trial = {.path = table->path};
    px_status status = PX_OK;
    long best = -2;
    for (const char *delimiter = "\t;,| "; *delimiter && status != PX_ENOMEM; delimiter++) {
        px_buffer_clear(&trial.text);
        px_buffer_append(&trial.text, text.data, PX_MIN(text.size, SAMPLED_BYTES));
        px_buffer_append(&trial.text, "\n", 1);
        trial.delimiter = *delimiter;
        trial.count = 0;
        status = px_buffer_check(&trial.text, NULL);
        if (!status)
            status = split_rows(&trial, (char *)px_buffer_text(&trial.text), SAMPLED_ROWS, NULL);
        long score = trial.count ? score_of(&trial) : -1;
        if (score <= best) continue;
        best = score;
        table->delimiter = *delimiter;
    }
    px_buffer_free(&trial.text);
    free(trial.rows);
    return status == PX_ENOMEM ? px_fail_memory(err) : PX_OK;
}

px_status px_table_split(px_table *table, px_error *err) {
    px_buffer_append(&table->text, "\n", 1);
    PX_TRY(px_buffer_check(&table->text, err));
    char *text = (char *)px_buffer_text(&table->text);
    const char *hint = text + (*text == '"'); /* Excel's first line: sep=; */
    if (strncasecmp(hint, "sep=", 4) == 0 && hint[4] && hint[4] != '\n') {
        table->delimiter = hint[4];
        text += strcspn(text, "\n");
    } else {
        PX_TRY(find_delimiter(table, px_buffer_bytes(&table->text), err));
    }
    return split_rows(table, text, SIZE_MAX, err);
}
