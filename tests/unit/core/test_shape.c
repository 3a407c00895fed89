/* Shapes as text and bytes, with the cases that MXNet accepts and rejects. */
#include "tests/support/check.h"

#include <pixmill/shape.h>

TEST(shapes_are_read_printed_saved_and_loaded) {
    static const char *const cases[][2] = {
        {"(2,3)", "[2,3]"}, {" [ 2 , 3 ] ", "[2,3]"},
        {"(3,)", "[3]"},    {"(-1,3)", "[-1,3]"},
        {"()", "[]"},       {"[ ]", "[]"},
        {"None", "None"},   {"3", "[3]"},
        {"-1", "[-1]"},     {"(2L,3L)", "[2,3]"},
        {"(2,3]", "[2,3]"}, {"(0, )", "[0]"},
    };
    for (size_t i = 0; i < PX_COUNT(cases); i++) {
        px_shape shape, loaded;
        char text[PX_SHAPE_TEXT_SIZE];
        uint8_t saved[PX_SHAPE_TEXT_SIZE];
        assert_ok(px_shape_parse(cases[i][0], &shape, err));
        assert_string_equal(px_shape_print(&shape, text), cases[i][1]);
        size_t size = px_shape_save(&shape, saved);
        px_bytes whole = {saved, size}, cut = {saved, size - 1};
        assert_fails(px_shape_load(&cut, &loaded, err), PX_ECORRUPT, "cut off");
        assert_ok(px_shape_load(&whole, &loaded, err));
        assert_int_equal(whole.size, 0);
        assert_string_equal(px_shape_print(&loaded, text), cases[i][1]);
    }
    uint8_t saved[PX_SHAPE_TEXT_SIZE];
    assert_int_equal(px_shape_save(&(px_shape){1, {258}}, saved), 12);
    assert_memory_equal(saved, "\1\0\0\0\2\1\0\0\0\0\0\0", 12);
}

TEST(bad_shapes_are_refused) {
    static const char *const cases[] = {"",      "(",    "(,)",  "(2,,3)", "(2 3)", "(2,3",
                                        "(2.5)", "(2l)", "none", "2L",     "2,3",   "(-2)"};
    px_shape shape;
    for (size_t i = 0; i < PX_COUNT(cases); i++)
        assert_fails(px_shape_parse(cases[i], &shape, err), PX_EINVAL, "the shape '");
    assert_fails(px_shape_parse("(1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1)", &shape, err), PX_ELIMIT,
                 "16 axes");
}

TEST(products_need_known_extents) {
    const px_shape shape = {6, {PX_UNKNOWN, 3, 4, INT64_MAX, 2, 0}};
    int64_t product;
    assert_ok(px_shape_elements(&shape, 1, 3, &product, err));
    assert_int_equal(product, 12);
    assert_ok(px_shape_elements(&shape, 2, 2, &product, err));
    assert_int_equal(product, 1);
    assert_ok(px_shape_elements(&shape, 1, 6, &product, err));
    assert_int_equal(product, 0);
    assert_fails(px_shape_elements(&shape, 0, 2, &product, err), PX_EINVAL, "axis 0 is unknown");
    assert_fails(px_shape_elements(&shape, 3, 5, &product, err), PX_ELIMIT, "63 bits");
    assert_fails(px_shape_elements(&shape, 3, 7, &product, err), PX_ERANGE, "no axes");
    assert_fails(px_shape_elements(&(px_shape){.rank = PX_UNKNOWN}, 0, 0, &product, err), PX_EINVAL,
                 "rank");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shapes_are_read_printed_saved_and_loaded),
        cmocka_unit_test(bad_shapes_are_refused),
        cmocka_unit_test(products_need_known_extents),
    };
    return cmocka_run_group_tests_name("shape", tests, NULL, NULL);
}
