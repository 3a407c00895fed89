/* Runs the ops' cases on a device against the reference kernels, and prints a line for each that
 * fails. They run in child processes, so neither a crash nor a broken context stops the rest. */
#include <getopt.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/gpu_cases.h"

static const char usage[] =
    "usage: gpu_ops DEVICE [--jobs N] [--ops Conv,...] [--modes f32,...] [--larger 0|1|2]";

enum { MOST_JOBS = 64, MOST_TRIALS = 1 << 15, SECONDS_A_CASE = 90, NO_DEVICE = 2, BROKEN = 3 };

static const struct mode {
    const char *name;
    op_setting setting;
} modes[] = {
    {"f32", {.options = {.precision = PX_F32}, .tolerance = 1e-4}},
    {"bf16-inside", {.options = {.precision = PX_BF16}, .inside = true, .tolerance = 2e-2}},
    {"f16", {.options = {.precision = PX_F16}, .tolerance = 3e-3}},
    {"tf32", {.options = {.precision = PX_F32, .tf32 = true}, .tolerance = 3e-3}},
    {"bf16-twice", {.twice = true, .options = {.precision = PX_BF16}, .tolerance = 2e-2}},
    {"f32-inside-twice",
     {.twice = true, .options = {.precision = PX_F32}, .inside = true, .tolerance = 1e-4}},
    {"f16-inside", {.options = {.precision = PX_F16}, .inside = true, .tolerance = 3e-3}},
};

#define BOTH_WAYS PX_TEXT("direction", "bidirectional")
#define RECURRENT(ways, gates)                                                                     \
    PX_DATA(4, 3, 2), PX_RANGE(-1, 1, ways, (gates)*5L, 2),                                        \
        PX_RANGE(-0.5, 0.5, ways, (gates)*5L, 5), PX_RANGE(-1, 1, ways, (gates)*10L), PX_ABSENT,   \
        PX_DATA(ways, 3, 5)

/* What cuDNN takes, where the ops' own cases are too unusual for it. */
static const extra_case usual_cases[] = {
    {"LSTM", {PX_ATTRS(BOTH_WAYS), {RECURRENT(2, 4), PX_DATA(2, 3, 5)}}},
    {"GRU", {PX_ATTRS(BOTH_WAYS, PX_INTS("linear_before_reset", 1)), {RECURRENT(2, 3)}}},
    {"RNN", {PX_ATTRS(PX_TEXT("activations", "Relu")), {RECURRENT(1, 1)}}},
    {"AveragePool", {PX_ATTRS(PX_INTS("kernel_shape", 2, 3, 2)), {PX_DATA(2, 3, 4, 5, 3)}}},
    {"AveragePool", {PX_ATTRS(PX_INTS("kernel_shape", 3, 3), PADDED), {PX_DATA(2, 3, 4, 5)}}},
};

/* One sample more than cuDNN's older functions take. */
static const extra_case long_batches[] = {
    {"AveragePool", {PX_ATTRS(PX_INTS("kernel_shape", 2)), {PX_DATA(65536, 1, 2)}}},
    {"BatchNormalization", {NULL, {PX_DATA(65536, 1), VECTORS(1)}}},
};

/* The shapes of real networks, for which libraries have kernels of their own. */
static const extra_case network_cases[] = {
    {"Conv",
     {PX_ATTRS(PX_INTS("pads", 3, 3, 3, 3), HALVING),
      {PX_DATA(4, 3, 64, 64), PX_DATA(64, 3, 7, 7)}}},
    {"Conv", {PX_ATTRS(PADDED), {PX_DATA(8, 64, 14, 14), PX_DATA(64, 64, 3, 3)}}},
    {"Conv", {PX_ATTRS(PADDED, HALVING), {PX_DATA(4, 128, 14, 14), PX_DATA(128, 128, 3, 3)}}},
    {"Conv", {NULL, {PX_DATA(8, 256, 14, 14), PX_DATA(64, 256, 1, 1)}}},
    {"Conv", {PX_ATTRS(HALVING), {PX_DATA(4, 256, 14, 14), PX_DATA(512, 256, 1, 1)}}},
    {"Conv",
     {PX_ATTRS(PADDED, PX_INTS("group", 32)), {PX_DATA(4, 128, 14, 14), PX_DATA(128, 4, 3, 3)}}},
    {"BatchNormalization", {TRAINING, {PX_DATA(32, 64, 28, 28), VECTORS(64)}}},
    {"Gemm",
     {PX_ATTRS(PX_INTS("transB", 1)), {PX_DATA(64, 512), PX_DATA(1000, 512), PX_DATA(1000)}}},
};

typedef struct trial {
    const struct mode *mode;
    extra_case what;
    const char *list;
    size_t index;
} trial;

static trial trials[MOST_TRIALS];
static size_t trial_count;

static struct progress {
    atomic_size_t next, passed, refused, failed;
    size_t current[MOST_JOBS];
} * progress; /* shared with the children */

static bool is_listed(const char *list, const char *name) {
    for (size_t length = 0; list && *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (px_bytes_equal(px_bytes_of(list, length), px_bytes_of_text(name))) return true;
    }
    return !list;
}

static void add(const char *ops, trial t) {
    const op_setting *setting = &t.mode->setting;
    if (setting->inside && setting->options.precision == PX_F16 &&
        exceeds_f16_inside(px_op_find(t.what.op)))
        return;
    if (trial_count == MOST_TRIALS) abort();
    if (is_listed(ops, t.what.op)) trials[trial_count++] = t;
}

static void add_mode(const struct mode *mode, const char *ops, long larger) {
    for (size_t i = 0; larger > 1 && i < PX_COUNT(network_cases); i++)
        add(ops, (trial){mode, network_cases[i], "network ", i});
    for (size_t i = 0; larger > 0 && i < large_case_count; i++)
        add(ops, (trial){mode, large_cases[i], "large ", i});
    for (size_t i = 0; i < PX_COUNT(usual_cases); i++)
        add(ops, (trial){mode, usual_cases[i], "usual ", i});
    bool plain = !mode->setting.inside && mode->setting.options.precision == PX_F32;
    for (size_t i = 0; plain && i < PX_COUNT(long_batches); i++)
        add(ops, (trial){mode, long_batches[i], "long ", i});
    for (const px_op *const *op = px_ops; *op; op++)
        for (size_t i = 0; i < (*op)->case_count; i++)
            add(ops, (trial){mode, {(*op)->name, (*op)->cases[i]}, "", i});
}

static void report(const trial *t, const char *message) {
    progress->failed++;
    printf("FAILED %s, %scase %zu, %s: %s\n", t->what.op, t->list, t->index, t->mode->name,
           message);
    fflush(stdout);
}

static int work(const char *name, size_t job) {
    px_error err;
    px_device *device;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(SECONDS_A_CASE);
    if (px_device_open(name, 1, &device, &err)) {
        printf("%s\n", err.message);
        return NO_DEVICE;
    }
    for (size_t i; (progress->current[job] = i = progress->next++) < trial_count;) {
        op_setting setting = trials[i].mode->setting;
        setting.device = device;
        alarm(SECONDS_A_CASE);
        px_status status = check_extra_case(&trials[i].what, &setting, &err);
        const char *cause = status ? strstr(err.message, "): ") : NULL;
        if (!status)
            progress->passed++;
        else if (is_known_refusal(status, &err))
            progress->refused++;
        else
            report(&trials[i], cause ? cause + strlen("): ") : err.message);
        if (status && px_device_finish(device, NULL)) return BROKEN;
    }
    px_device_close(device);
    return 0;
}

static pid_t start(const char *device, size_t job) {
    progress->current[job] = SIZE_MAX;
    pid_t child = fork();
    if (child == 0) exit(work(device, job));
    return child;
}

/* Replaces each child that dies in a case. False if one died elsewhere. */
static bool supervise(const char *device, size_t jobs) {
    pid_t children[MOST_JOBS];
    for (size_t job = 0; job < jobs; job++) children[job] = start(device, job);
    bool sound = true;
    int how;
    for (pid_t child; (child = wait(&how)) > 0;) {
        size_t job = 0;
        while (job < jobs && children[job] != child) job++;
        if (job == jobs || how == 0) continue;
        const char *cause = !WIFSIGNALED(how)          ? "the process failed"
                            : WTERMSIG(how) == SIGALRM ? "it hangs"
                                                       : strsignal(WTERMSIG(how));
        if (progress->current[job] >= trial_count) {
            printf("FAILED opening or closing the device: %s\n", cause);
            fflush(stdout);
            sound = false;
            continue;
        }
        if (!WIFEXITED(how) || WEXITSTATUS(how) != BROKEN)
            report(&trials[progress->current[job]], cause);
        children[job] = start(device, job);
    }
    return sound;
}

static void stop_early(int signal) {
    (void)signal;
    progress->next = trial_count;
}

/* SIGTERM lets the cases that have begun finish, and still gives the totals. */
int main(int argc, char **argv) {
    static const struct option options[] = {{"jobs", 1, NULL, 'j'},
                                            {"ops", 1, NULL, 'o'},
                                            {"modes", 1, NULL, 'm'},
                                            {"larger", 1, NULL, 'l'},
                                            {0}};
    const char *ops = NULL, *mode_names = NULL;
    long jobs = 1, larger = 0;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 'o') ops = optarg;
        if (option == 'm') mode_names = optarg;
        if (option == 'j' && optarg) jobs = strtol(optarg, NULL, 10);
        if (option == 'l' && optarg) larger = strtol(optarg, NULL, 10);
        if (option == '?') jobs = 0;
    }
    for (size_t i = 0; i < PX_COUNT(modes); i++)
        if (is_listed(mode_names, modes[i].name)) add_mode(&modes[i], ops, larger);
    progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (optind != argc - 1 || jobs < 1 || !trial_count || progress == MAP_FAILED) {
        fprintf(stderr, "%s\n", usage);
        return 2;
    }
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = stop_early, .sa_flags = SA_RESTART}, NULL);
    bool sound = supervise(argv[optind], (size_t)PX_MIN(jobs, MOST_JOBS));
    size_t passed = progress->passed, refused = progress->refused, failed = progress->failed;
    printf("%zu passed, %zu refused as documented, %zu failed, %zu not run\n", passed, refused,
           failed, trial_count - passed - refused - failed);
    return !sound || passed + refused < trial_count;
}
