/* 3 x 3 convolutions by Winograd's F(4 x 4, 3 x 3), with a quarter of the multiplications.
 *
 * Images are cut into tiles of 4 x 4 outputs. Transformed, a tile and a filter are 36 points each,
 * and convolving is one matrix product for each point: tiles x channels by channels x filters.
 * The input's gradient is the same with the filters turned round; the weights' gradient is the
 * product of the transformed input and output gradient, transformed back.
 *
 * Work goes in chunks of tile rows that may span samples. The transforms are vectorised across
 * channels, so a chunk's pixels are first transposed to put the channels innermost. */
#include "train/backends/openblas/cpu.h"

enum { TILE = 4, SPAN = 6, POINTS = SPAN * SPAN, TAPS = 9 };

/* A batch of images, and where its first tile starts. */
typedef struct images {
    float *data;
    size_t channels;
    int64_t height, width, top, left;
} images;

/* 36 matrices. */
typedef struct points {
    float *data;
    size_t stride;
} points;

typedef struct job {
    const px_cpu *cpu;
    px_conv_call call;
    images source, target; /* for the weights' gradient both are read: x and dy */
    size_t across, down;   /* the tiles of an image */
    size_t chunk_rows, chunks;
    size_t pairs, parts; /* of a filter and a channel; sets of transformed filters or of sums */
    size_t widest, pixels_size, tiles_stride, filters_stride, worker_size; /* in floats */
    float *scratch;
} job;

typedef struct workspace {
    float *pixels;
    float *zeros, *discard; /* one pixel each, standing for those outside the image */
    points source, target;
} workspace;

/* An odd number of cache lines, so that 36 streams do not compete for one set of the cache. */
static size_t staggered(size_t floats) {
    enum { LINE = PX_ALIGNMENT / sizeof(float) };
    return (px_divide_up(floats, LINE) | 1) * LINE;
}

static job job_of(const px_cpu *cpu, const px_call *call) {
    enum { CHUNK_TILES = 64 };
    job self = {.cpu = cpu, .call = px_conv_call_of(call), .parts = 1};
    const px_window *window = &self.call.conv.window;
    images x = {self.call.x, window->channels, window->y.in, window->x.in, 0, 0};
    images y = {self.call.y, self.call.conv.filters, window->y.out, window->x.out, 0, 0};
    bool turned = self.call.pass == PX_CONV_GRAD_INPUT;
    self.source = turned ? y : x;
    self.target = turned ? x : y;
    self.source.top = turned ? window->y.pad - 2 : -window->y.pad;
    self.source.left = turned ? window->x.pad - 2 : -window->x.pad;
    self.across = px_divide_up((size_t)self.target.width, TILE);
    self.down = px_divide_up((size_t)self.target.height, TILE);
    size_t rows = window->batch * self.down;
    self.chunk_rows =
        PX_MIN(px_divide_up(CHUNK_TILES, self.across), px_divide_up(rows, cpu->threads));
    self.chunks = px_divide_up(rows, self.chunk_rows);
    self.pairs = x.channels * y.channels;
    if (self.call.pass == PX_CONV_GRAD_WEIGHTS) self.parts = PX_MIN(cpu->threads, self.chunks);

    self.widest = staggered(PX_MAX(x.channels, y.channels));
    size_t pixel_rows = PX_MIN(self.chunk_rows, self.down) * TILE + 2;
    self.pixels_size = pixel_rows * (size_t)PX_MAX(x.width, y.width) * self.widest;
    self.tiles_stride = staggered(self.chunk_rows * self.across * PX_MAX(x.channels, y.channels));
    self.filters_stride = staggered(self.pairs);
    self.worker_size = self.pixels_size + 2 * (self.widest + POINTS * self.tiles_stride);
    return self;
}

static bool is_plain(const px_window_axis *axis) {
    return axis->kernel == 3 && axis->stride == 1 && axis->dilation == 1 && axis->out >= 3;
}

static bool accepts(const px_cpu *cpu, const px_call *call, size_t *scratch) {
    /* With fewer channels the transforms cost more than they save, and with more pairs the
     * transformed filters no longer stay in the cache. */
    enum { LEAST_CHANNELS = 16, MOST_PAIRS = 256 * 256 };
    job self = job_of(cpu, call);
    const px_conv *conv = &self.call.conv;
    *scratch = self.parts * POINTS * self.filters_stride + cpu->threads * self.worker_size;
    return call->out[0].shape.rank == 4 && is_plain(&conv->window.y) && is_plain(&conv->window.x) &&
           conv->groups == 1 && conv->filters % PX_LANES == 0 &&
           conv->group_channels % PX_LANES == 0 &&
           PX_MIN(conv->filters, conv->group_channels) >= LEAST_CHANNELS &&
           self.pairs <= MOST_PAIRS;
}

static points filters_of(const job *self, size_t part) {
    return (points){self->scratch + part * POINTS * self->filters_stride, self->filters_stride};
}

static workspace workspace_of(const job *self, int worker) {
    float *source = filters_of(self, self->parts).data + (size_t)worker * self->worker_size;
    float *target = source + POINTS * self->tiles_stride,
          *zeros = target + POINTS * self->tiles_stride;
    memset(zeros, 0, self->widest * sizeof *zeros);
    return (workspace){zeros + 2 * self->widest,
                       zeros,
                       zeros + self->widest,
                       {source, self->tiles_stride},
                       {target, self->tiles_stride}};
}

static void point_at(points set, size_t offset, float *pointers[POINTS]) {
    for (size_t i = 0; i < POINTS; i++) pointers[i] = set.data + i * set.stride + offset;
}

/* How pixels and points are turned into each other. */
typedef struct passage {
    const images *images;
    int64_t side;
    px_tile_transform *transform;
    bool to_pixels;
} passage;

/* Tile rows `rows` of one sample, whose first tile is at the start of `set`. */
static void pass_sample(const job *self, const workspace *space, passage way, size_t sample,
                        px_range rows, points set) {
    const images *im = way.images;
    int64_t top = PX_MAX(0, im->top + (int64_t)rows.first * TILE);
    int64_t bottom = PX_MIN(im->height, im->top + (int64_t)(rows.end - 1) * TILE + way.side);
    size_t channels = im->channels, plane = (size_t)(im->height * im->width);
    size_t count = (size_t)(PX_MAX(0, bottom - top) * im->width);
    float *band = im->data + sample * channels * plane + PX_MIN(top, im->height) * im->width;
    float *outside = way.to_pixels ? space->discard : space->zeros;
    if (!way.to_pixels)
        self->cpu->simd->transpose(band, plane, space->pixels, channels, channels, count);

    for (size_t row = rows.first, tile = 0; row < rows.end; row++) {
        for (size_t column = 0; column < self->across; column++, tile++) {
            float *pixels[POINTS], *transformed[POINTS], **pixel = pixels;
            int64_t y0 = im->top + (int64_t)row * TILE, x0 = im->left + (int64_t)column * TILE;
            for (int64_t y = y0; y < y0 + way.side; y++) {
                uint64_t width = y >= top && y < bottom ? (uint64_t)im->width : 0;
                for (int64_t x = x0; x < x0 + way.side; x++)
                    *pixel++ = (uint64_t)x < width
                                   ? space->pixels + (size_t)((y - top) * im->width + x) * channels
                                   : outside;
            }
            point_at(set, tile * channels, transformed);
            way.transform(way.to_pixels ? transformed : pixels,
                          way.to_pixels ? pixels : transformed, channels);
        }
    }
    if (!way.to_pixels) return;
    for (float *pixel = space->pixels; self->call.bias && pixel < space->pixels + count * channels;
         pixel += channels)
        self->cpu->simd->add(pixel, self->call.bias, pixel, channels);
    self->cpu->simd->transpose(space->pixels, channels, band, plane, count, channels);
}

/* Returns the number of tiles. */
static size_t pass_chunk(const job *self, const workspace *space, passage way, size_t chunk,
                         points set) {
    size_t first = chunk * self->chunk_rows;
    size_t end = PX_MIN(first + self->chunk_rows, self->call.conv.window.batch * self->down);
    for (size_t row = first; row < end;) {
        size_t start = row % self->down, count = PX_MIN(end - row, self->down - start);
        pass_sample(self, space, way, row / self->down, (px_range){start, start + count}, set);
        set.data += count * self->across * way.images->channels;
        row += count;
    }
    return (end - first) * self->across;
}

static size_t transform_source(const job *self, const workspace *space, size_t chunk) {
    passage way = {&self->source, SPAN, self->cpu->simd->input_tile, false};
    return pass_chunk(self, space, way, chunk, space->source);
}

static px_matrix matrix_at(points set, size_t point, size_t stride, bool transposed) {
    return (px_matrix){set.data + point * set.stride, stride, transposed};
}

static void convolve_chunk(void *context, size_t chunk, int worker) {
    const job *self = context;
    workspace space = workspace_of(self, worker);
    size_t tiles = transform_source(self, &space, chunk);
    size_t from = self->source.channels, to = self->target.channels;
    bool forward = self->call.pass == PX_CONV_FORWARD;
    for (size_t i = 0; i < POINTS; i++)
        px_sgemm(tiles, to, from, 1, matrix_at(space.source, i, from, false),
                 matrix_at(filters_of(self, 0), i, forward ? from : to, forward), 0,
                 space.target.data + i * space.target.stride, to);
    passage way = {&self->target, TILE, self->cpu->simd->output_tile, true};
    pass_chunk(self, &space, way, chunk, space.target);
}

static void correlate_part(void *context, size_t part, int worker) {
    const job *self = context;
    workspace space = workspace_of(self, worker);
    points sums = filters_of(self, part);
    size_t channels = self->source.channels, filters = self->target.channels;
    passage way = {&self->target, TILE, self->cpu->simd->output_grad_tile, false};
    px_range chunks = px_share(self->chunks, self->parts, part);
    for (size_t chunk = chunks.first; chunk < chunks.end; chunk++) {
        size_t tiles = transform_source(self, &space, chunk);
        pass_chunk(self, &space, way, chunk, space.target);
        for (size_t i = 0; i < POINTS; i++)
            px_sgemm(filters, channels, tiles, 1, matrix_at(space.target, i, filters, true),
                     matrix_at(space.source, i, channels, false), chunk == chunks.first ? 0 : 1,
                     sums.data + i * sums.stride, channels);
    }
}

enum { FILTER_BLOCK = PX_LANES * PX_LANES }; /* divides the pairs */

/* Weights into points or, for their gradient, the parts' sums into weights. */
static void pass_filters(const px_cpu *cpu, const void *context, px_range blocks) {
    const job *self = context;
    float block[TAPS][FILTER_BLOCK], *taps[TAPS], *transformed[POINTS], *more[POINTS];
    for (size_t i = 0; i < TAPS; i++)
        taps[i] = block[self->call.pass == PX_CONV_GRAD_INPUT ? TAPS - 1 - i : i];
    for (size_t pair = blocks.first * FILTER_BLOCK; pair < blocks.end * FILTER_BLOCK;
         pair += FILTER_BLOCK) {
        float *weights = self->call.w + pair * TAPS;
        point_at(filters_of(self, 0), pair, transformed);
        if (self->call.pass != PX_CONV_GRAD_WEIGHTS) {
            cpu->simd->transpose(weights, TAPS, *block, FILTER_BLOCK, FILTER_BLOCK, TAPS);
            cpu->simd->filter_tile(taps, transformed, FILTER_BLOCK);
            continue;
        }
        for (size_t part = 1; part < self->parts; part++) {
            point_at(filters_of(self, part), pair, more);
            for (size_t i = 0; i < POINTS; i++)
                cpu->simd->add(transformed[i], more[i], transformed[i], FILTER_BLOCK);
        }
        cpu->simd->filter_grad_tile(transformed, taps, FILTER_BLOCK);
        cpu->simd->transpose(*block, FILTER_BLOCK, weights, TAPS, TAPS, FILTER_BLOCK);
    }
}

static void run(const px_cpu *cpu, const px_call *call, float *scratch) {
    job self = job_of(cpu, call);
    self.scratch = scratch;
    bool finds_weights = self.call.pass == PX_CONV_GRAD_WEIGHTS;
    if (finds_weights) px_pool_run(cpu->pool, self.parts, correlate_part, &self);
    px_cpu_for(cpu, self.pairs / FILTER_BLOCK, self.parts * POINTS * FILTER_BLOCK, pass_filters,
               &self);
    if (!finds_weights) px_pool_run(cpu->pool, self.chunks, convolve_chunk, &self);
}

const px_cpu_kernel px_winograd_kernels[] = {
    {"Conv", accepts, run},
    {"ConvGradInput", accepts, run},
    {"ConvGradWeights", accepts, run},
    {0},
};
