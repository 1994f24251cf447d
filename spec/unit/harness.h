/* C unit tests. Each spec/unit/NAME_test.c is a program of TESTs, run in order and reported in TAP.
 * A failed check is reported and the test goes on. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "core/base/arena.h"

/* Freed after each test. */
extern struct arena *const test_arena;

#define TEST(name)                                                 \
    static void test_##name(void);                                 \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        test_register(#name, test_##name);                         \
    }                                                              \
    static void test_##name(void)

/* Each gives whether it held. */
#define CHECK(condition) test_check(__FILE__, __LINE__, #condition, condition)
#define CHECK_INT(actual, expected) test_check_int(__FILE__, __LINE__, #actual, (int64_t)(actual), (int64_t)(expected))
#define CHECK_NEAR(actual, expected, margin) test_check_near(__FILE__, __LINE__, #actual, actual, expected, margin)
#define CHECK_TEXT(actual, expected) test_check_text(__FILE__, __LINE__, #actual, actual, expected)
#define CHECK_CONTAINS(actual, part) test_check_contains(__FILE__, __LINE__, #actual, actual, part)

/* Ends the test unless the condition holds. */
#define REQUIRE(condition)                                \
    do {                                                  \
        bool held = (condition);                          \
        test_check(__FILE__, __LINE__, #condition, held); \
        if (!held)                                        \
            return;                                       \
    } while (0)

/* The path of a new file, which is removed after the test. */
const char *test_file(const void *bytes, size_t length);

void test_register(const char *name, void (*run)(void));
bool test_check(const char *file, int line, const char *source, bool held);
bool test_check_int(const char *file, int line, const char *source, int64_t actual, int64_t expected);
bool test_check_near(const char *file, int line, const char *source, double actual, double expected, double margin);
bool test_check_text(const char *file, int line, const char *source, const char *actual, const char *expected);
bool test_check_contains(const char *file, int line, const char *source, const char *actual, const char *part);
