#include "train/backends/gpu/formulas.h"

#include "train/ops/elementwise/map.h"

_Static_assert(PX_FORMULA_COUNT <= UINT8_MAX, "a formula's number is one of a kernel's choices");

static void write_switch(px_buffer *source, const char *type, bool real) {
    px_buffer_printf(source,
                     "SWITCHING %s %s_formula(int id, %s a, %s b, %s c, %s d, real p, real q) {\n"
                     "switch (id) {\n",
                     type, type, type, type, type, type);
    for (int id = 0; id < PX_FORMULA_COUNT; id++)
        px_buffer_printf(source, "case %d: return %s;\n", id,
                         real ? px_formulas[id].real_text : px_formulas[id].integer_text);
    px_buffer_printf(source, "default: return 0;\n}\n}\n");
}

void px_write_formulas(px_buffer *source) {
    px_buffer_printf(source,
                     "#line 1 \"formulas\"\ntypedef float real;\ntypedef int64_t integer;\n"
                     "typedef uint64_t natural;\nFUNCTION " PX_TEXT_OF(PX_WHOLE_POWER) "\n");
    write_switch(source, "real", true);
    write_switch(source, "integer", false);
}
