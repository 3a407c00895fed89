/* From the library's values to Python's. */
#include "tools/python/native/binding.h"

PyObject *px_py_none_if(bool succeeded) {
    return succeeded ? Py_NewRef(Py_None) : NULL;
}

PyObject *px_py_copy(const void *items, size_t count, size_t item_size) {
    return PyByteArray_FromStringAndSize(items, (Py_ssize_t)(count * item_size));
}

void px_py_set_item(PyObject **list, Py_ssize_t index, PyObject *item) {
    if (!item || PyList_SetItem(*list, index, item)) Py_CLEAR(*list);
}
