/* cmocka, and the headers that it wants first. */
#ifndef UNIT_UNIT_H
#define UNIT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* cmocka 2 warns about the old name, and cmocka 1 lacks the new one. */
#ifdef assert_uint_in_range
#    undef assert_in_range
#    define assert_in_range assert_uint_in_range
#endif

#define TEST(name) static void name(void **state __attribute__((unused)))

#endif
