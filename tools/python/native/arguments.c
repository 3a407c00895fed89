/* From Python's values to the library's. */
#include "tools/python/native/binding.h"

#include "lib/core/image.h"

static bool take_number(PyObject *value, const char *name, uint64_t most, uint64_t *out) {
    if (!PyIndex_Check(value)) {
        PyErr_Format(PyExc_TypeError, "%s must be an integer, not %R", name, value);
        return false;
    }
    PyObject *integer = PyNumber_Index(value);
    if (!integer) return false;
    *out = PyLong_AsUnsignedLongLong(integer);
    Py_DECREF(integer);
    if (!PyErr_Occurred() && *out <= most) return true;
    PyErr_Clear();
    PyErr_Format(PyExc_ValueError, "%s cannot be %R", name, value);
    return false;
}

/* Without a place for the size, Python refuses bytes that hold a zero. */
static bool take_text(PyObject *value, const char **out) {
    return PyBytes_AsStringAndSize(value, (char **)out, NULL) == 0;
}

int px_py_take_bytes(PyObject *value, void *bytes) {
    char *data;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(value, &data, &size) != 0) return false;
    *(px_bytes *)bytes = px_bytes_of(data, (size_t)size);
    return true;
}

static bool take_option(PyObject *value, const px_py_option *option, void *member) {
    uint64_t number = 0;
    switch (option->kind) {
    case PX_PY_BOOL: *(bool *)member = PyObject_IsTrue(value); return !PyErr_Occurred();
    case PX_PY_U64: return take_number(value, option->name, UINT64_MAX, member);
    case PX_PY_REAL: *(double *)member = PyFloat_AsDouble(value); return !PyErr_Occurred();
    case PX_PY_TEXT: return take_text(value, member);
    case PX_PY_ARRAY: *(const void **)member = PyBytes_AsString(value); return !PyErr_Occurred();
    case PX_PY_INT: break;
    }
    if (!take_number(value, option->name, INT_MAX, &number)) return false;
    *(int *)member = (int)number;
    return true;
}

bool px_py_take_options(PyObject *given, const px_py_option *known, void *out) {
    Py_ssize_t position = 0;
    for (PyObject *key, *value; PyDict_Next(given, &position, &key, &value);) {
        const char *name = PyUnicode_AsUTF8AndSize(key, NULL);
        if (!name) return false;
        const px_py_option *option = known;
        while (option->name && strcmp(option->name, name) != 0) option++;
        if (!option->name) {
            PyErr_Format(PyExc_TypeError, "%R is not expected here", key);
            return false;
        }
        if (value != Py_None && !take_option(value, option, (char *)out + option->offset))
            return false;
    }
    return true;
}

const char **px_py_take_texts(PyObject *tuple, size_t *count) {
    const Py_ssize_t size = PyTuple_Size(tuple);
    if (size < 0) return NULL;
    const char **texts = PyMem_Calloc((size_t)size + 1, sizeof *texts);
    if (!texts) return PyErr_NoMemory(), NULL;
    for (Py_ssize_t i = 0; i < size; i++)
        if (!take_text(PyTuple_GetItem(tuple, i), &texts[i])) return PyMem_Free(texts), NULL;
    *count = (size_t)size;
    return texts;
}

int px_py_take_image(PyObject *tuple, void *image) {
    px_image *out = image;
    px_bytes pixels;
    size_t size;
    if (!PyArg_ParseTuple(tuple, "O&iii", px_py_take_bytes, &pixels, &out->height, &out->width,
                          &out->channels))
        return false;
    out->pixels = pixels.data;
    out->stride = px_image_row_size(out);
    if (px_multiply(out->stride, (size_t)out->height, &size) && size == pixels.size) return true;
    PyErr_SetString(PyExc_ValueError, "the pixels do not fill the image's shape");
    return false;
}
