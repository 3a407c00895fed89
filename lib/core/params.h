/* Parameter schemas. One constant table drives parsing, range checks, printing and help for
 * argument lists like `(224, scale=[0.08, 1], interpolation=bilinear)`. */
#ifndef PX_CORE_PARAMS_H
#define PX_CORE_PARAMS_H

#include "lib/core/buffer.h"
#include "lib/core/scanner.h"

enum { PX_MAX_PARAMS = 8, PX_MAX_NUMBERS = 16 };

typedef enum px_param_type {
    PX_PARAM_INT,
    PX_PARAM_REAL, /* also written as a fraction: 3/4 */
    PX_PARAM_BOOL,
    PX_PARAM_NAME, /* only its `names` */
    PX_PARAM_PATH, /* of a file; in quotes if it has a comma or a bracket */
} px_param_type;

#define PX_LENGTH(n) (1u << (n))
#define PX_ANY_LENGTH (PX_LENGTH(PX_MAX_NUMBERS + 1) - PX_LENGTH(1))
#define PX_PER_CHANNEL (PX_LENGTH(1) | PX_LENGTH(3) | PX_LENGTH(4))

/* A schema is an array of these, and then {0}. A transform has at most PX_MAX_PARAMS. */
typedef struct px_param {
    const char *name, *doc;
    px_param_type type;
    double min, max;
    unsigned lengths;     /* the PX_LENGTH()s that a list may have; 0 for just one number */
    bool ascending;       /* a list must not descend */
    const char *fallback; /* the default, as it would be typed; NULL if required; may be "none" */
    /* The names that it takes, as well as or in place of numbers; NULL past the last. */
    const char *(*names)(int index);
    bool by_name; /* it cannot be given by position, so it must come last */
} px_param;

/* The value of one parameter. */
typedef struct px_arg {
    int count; /* of numbers; 0 for a name or none */
    int name;  /* the index of a name, or -1 */
    double at[PX_MAX_NUMBERS];
    bool given;
    char *path;
    void *loaded; /* what its owner made of that file: one block for free() */
} px_arg;

/* Number `index`, where one number stands for all and two for four. */
static inline double px_arg_real(const px_arg *arg, int index) {
    return arg->at[index < arg->count ? index : index & (arg->count == 2)];
}

static inline int px_arg_int(const px_arg *arg, int index) {
    return (int)px_arg_real(arg, index);
}

/* Reads the argument list of `owner`, if one comes next, and fills in the defaults. Arguments go
 * by position and then by name; lists are in [] or (). */
px_status px_args_parse(px_scanner *scanner, const char *owner, const px_param *params,
                        px_arg *args, px_error *err);
/* Likewise, from within a list whose owner has read the opening bracket and what came first. */
px_status px_args_parse_rest(px_scanner *scanner, const char *owner, const px_param *params,
                             px_arg *args, px_error *err);
/* Frees what PX_PARAM_PATH arguments hold, even after a failure, if `args` started as zeros. */
void px_args_free(const px_param *params, px_arg *args);
/* Appends the given arguments as text that parses to the same values. */
void px_args_print(px_buffer *out, const px_param *params, const px_arg *args);
/* Likewise, to follow what the owner has put in the list, which this closes. */
void px_args_print_rest(px_buffer *out, const px_param *params, const px_arg *args);

/* Appends what `param` takes: "1 or 2 integers from 1 to 16384". */
void px_param_describe(px_buffer *out, const px_param *param);

#endif
