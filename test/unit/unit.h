/* cmocka, the headers that it needs first, and what unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#undef fail /* lib/error.h has one too */
#include <cmocka.h>

/* Frees `text`. */
static inline void assert_owned_text(char *text, const char *expected)
{
    assert_string_equal(text, expected);
    free(text);
}

/* The same numbers on every run and system. */
static inline uint32_t random_below(uint64_t *seed, uint32_t limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*seed >> 33) % limit;
}
