/* A recipe says how an event's value follows from native events. It is a plain value. */
#ifndef RS_PAPI_RECIPE_H
#define RS_PAPI_RECIPE_H

#include "runtime/papi/components/component.h"

enum { RS_MAX_TERMS = PAPI_MAX_INFO_TERMS, RS_MAX_STEPS = 64 };

/* In postfix order. Zeroed is empty. */
struct rs_recipe {
    const struct rs_native *terms[RS_MAX_TERMS];
    int term_count;
    int step_count;
    char steps[RS_MAX_STEPS];      /* an operator, 'N' for a term, or '#' for a number */
    double operands[RS_MAX_STEPS]; /* the term's index, or the number */
};

void rs_recipe_of_native(struct rs_recipe *recipe, const struct rs_native *native);

/*
 * Compiles "N0-(N1*2)", or with `postfix` "N0|N1|2|*|-", where N0 stands for the event bases[0].
 * Needs the library's lock. -EINVAL if malformed, -E2BIG past the limits, -EXDEV for events of
 * different components, or the error of a base that does not count here.
 */
int rs_recipe_compile(struct rs_recipe *recipe, const char *formula, bool postfix, const int *bases,
                      int base_count);

/* `values` has one count per term. Dividing by zero gives 0. Async-signal-safe. */
int64_t rs_recipe_evaluate(const struct rs_recipe *recipe, const int64_t *values);

/* Whether the values of two intervals add up to that of both, which a ratio's do not. */
bool rs_recipe_adds_up(const struct rs_recipe *recipe);

/* The unit of a plain sum or difference of events that share one, and otherwise "count". */
const char *rs_recipe_unit(const struct rs_recipe *recipe);

/* Fills in `derived`, `postfix`, `count`, `code` and `name`. */
void rs_recipe_describe(const struct rs_recipe *recipe, PAPI_event_info_t *info);

#endif
