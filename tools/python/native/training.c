#include "tools/python/native/binding.h"

#include "train/loop/json.h"
#include "train/loop/options.h"

typedef struct listener {
    px_observer observer;
    PyObject *on_epoch, *on_note;
} listener;

static bool hear_progress(void *user, const char *stage, uint64_t done, uint64_t total) {
    const px_observer *observer = &((const listener *)user)->observer;
    return observer->progress(observer->user, stage, done, total);
}

static PyObject *json_of(const px_train_result *result) {
    px_buffer text = {0};
    PyObject *json = px_json_write(px_train_summary_json(result), 0, &text, NULL)
                         ? PyErr_NoMemory()
                         : PyBytes_FromString(px_buffer_text(&text));
    px_buffer_free(&text);
    return json;
}

/* An exception in either of these stops the work at its next report of progress. */
static void hear_epoch(void *user, const px_train_result *so_far) {
    PyGILState_STATE gil = PyGILState_Ensure();
    if (!PyErr_Occurred())
        Py_XDECREF(PyObject_CallFunction(((const listener *)user)->on_epoch, "N", json_of(so_far)));
    PyGILState_Release(gil);
}

static void hear_note(void *user, const char *message) {
    PyGILState_STATE gil = PyGILState_Ensure();
    if (!PyErr_Occurred())
        Py_XDECREF(PyObject_CallFunction(((const listener *)user)->on_note, "y", message));
    PyGILState_Release(gil);
}

/* In the library 0 stands for the default, which here is None. */
static bool take_number(PyObject *value, const px_train_option *option, const char *name,
                        void *member) {
    const double number = PyFloat_AsDouble(value);
    if (PyErr_Occurred() || (option->type == PX_OPTION_INT && !PyIndex_Check(value))) {
        PyErr_Format(PyExc_TypeError, "%s must be %s, not %R", name,
                     option->type == PX_OPTION_INT ? "an integer" : "a number", value);
        return false;
    }
    if (!(number >= option->min && number <= option->max)) {
        PyErr_Format(PyExc_ValueError, "%s cannot be %R", name, value);
        return false;
    }
    if (option->type == PX_OPTION_INT)
        *(int *)member = (int)number;
    else
        *(double *)member = number == 0 && option->type == PX_OPTION_REAL_OR_NONE ? -1 : number;
    return true;
}

/* Takes the numbers with a range out of `given`, and leaves the rest to px_py_take_options(). */
static bool take_train_options(PyObject *given, px_train_options *out) {
    enum { MOST = 64, LONGEST = 32 };
    char names[MOST][LONGEST];
    px_py_option known[MOST] = {PX_PY_OPTION(px_train_options, on_error)};
    size_t count = 1;
    for (const px_train_option *option = px_train_option_list; option->name; option++) {
        char *name = names[count];
        snprintf(name, LONGEST, "%s", option->name);
        for (char *dash = name; (dash = strchr(dash, '-'));) *dash = '_';
        PyObject *value = PyDict_GetItemString(given, name);
        if (option->max == 0) {
            const px_py_kind kind = option->type == PX_OPTION_FLAG   ? PX_PY_BOOL
                                    : option->type == PX_OPTION_TEXT ? PX_PY_TEXT
                                                                     : PX_PY_U64;
            known[count++] = (px_py_option){name, option->offset, kind};
        } else if (value) {
            if (value != Py_None && !take_number(value, option, name, (char *)out + option->offset))
                return false;
            PyDict_DelItemString(given, name);
        }
    }
    return px_py_take_options(given, known, out);
}

static PyObject *train(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *source, *val, *given, *progress;
    const char *run;
    listener hearing;
    if (!PyArg_ParseTuple(args, "OOyO!OOO", &source, &val, &run, &PyDict_Type, &given, &progress,
                          &hearing.on_epoch, &hearing.on_note))
        return NULL;
    hearing.observer = px_py_observer(progress);
    px_train_options options = {sizeof options, .observer = hearing.observer,
                                .epoch_done = hear_epoch, .note = hear_note};
    options.observer.user = &hearing;
    options.observer.progress = hear_progress;
    const px_dataset *dataset = px_py_dataset(source), *validation = NULL;
    if (!dataset || (val != Py_None && !(validation = px_py_dataset(val))) ||
        !take_train_options(given, &options))
        return NULL;
    px_train_result result = PX_INIT(px_train_result);
    if (!PX_PY_RUN(px_train(dataset, validation, run, &options, &result, err))) return NULL;
    return json_of(&result);
}

PyMethodDef px_py_training_functions[] = {
    {"train", train, METH_VARARGS, NULL},
    {0},
};
