/* Compiles and evaluates the formulas of derived events. */
#include "runtime/papi/events/recipe.h"

#include <ctype.h>
#include <stdio.h>

#include "runtime/papi/events/events.h"

struct compiler {
    struct rs_recipe *recipe;
    const char *at;
    const int *bases;
    int base_count;
    int depth; /* how many values the steps so far leave on the stack */
};

static bool is_operator(char step)
{
    return step && strchr("+-*/", step);
}

static int emit(struct compiler *compiler, char step, double operand)
{
    struct rs_recipe *recipe = compiler->recipe;
    if (recipe->step_count == RS_MAX_STEPS)
        return -E2BIG;
    compiler->depth += is_operator(step) ? -1 : 1;
    recipe->steps[recipe->step_count] = step;
    recipe->operands[recipe->step_count++] = operand;
    return compiler->depth > 0 ? 0 : -EINVAL;
}

static int emit_term(struct compiler *compiler, const struct rs_native *native)
{
    struct rs_recipe *recipe = compiler->recipe;
    int term = 0;
    while (term < recipe->term_count && recipe->terms[term] != native)
        term++;
    if (term == RS_MAX_TERMS)
        return -E2BIG;
    recipe->terms[term] = native;
    recipe->term_count = RS_MAX(recipe->term_count, term + 1);
    return native->component == recipe->terms[0]->component ? emit(compiler, 'N', term) : -EXDEV;
}

/* A base may be derived itself, so its steps are copied in. */
static int emit_base(struct compiler *compiler, int code)
{
    struct rs_recipe base;
    int error = rs_event_recipe(code, &base);
    for (int i = 0; !error && i < base.step_count; i++) {
        if (base.steps[i] == 'N')
            error = emit_term(compiler, base.terms[(int)base.operands[i]]);
        else
            error = emit(compiler, base.steps[i], base.operands[i]);
    }
    return error;
}

static int emit_operand(struct compiler *compiler)
{
    bool is_base = toupper((unsigned char)*compiler->at) == 'N';
    if (!isdigit((unsigned char)compiler->at[is_base]))
        return -EINVAL;
    char *end;
    unsigned long long whole = strtoull(compiler->at + is_base, &end, 10);
    compiler->at = end;
    if (is_base)
        return whole < (unsigned)compiler->base_count ? emit_base(compiler, compiler->bases[whole])
                                                      : -EINVAL;

    /* Not strtod, which follows the application's locale. */
    double number = whole;
    if (*compiler->at == '.') {
        double unit = 1;
        while (isdigit((unsigned char)*++compiler->at))
            number += (*compiler->at - '0') * (unit /= 10);
    }
    return emit(compiler, '#', number);
}

static int compile_postfix(struct compiler *compiler)
{
    int error = 0;
    while (!error && *(compiler->at += strspn(compiler->at, "| \t")))
        error = is_operator(*compiler->at) ? emit(compiler, *compiler->at++, 0)
                                           : emit_operand(compiler);
    return error;
}

static int precedence(char step)
{
    return step == '*' || step == '/' ? 2 : step == '+' || step == '-';
}

static char peek(struct compiler *compiler)
{
    return *(compiler->at += strspn(compiler->at, " \t"));
}

/* An operand or a bracket, and then every operator that binds more tightly than `bound`. */
static int compile_infix(struct compiler *compiler, int bound, int nesting)
{
    enum { DEEPEST = 32 };
    int error;
    if (peek(compiler) == '(') {
        compiler->at++;
        error = nesting < DEEPEST ? compile_infix(compiler, 0, nesting + 1) : -E2BIG;
        if (error || peek(compiler) != ')')
            return error ? error : -EINVAL;
        compiler->at++;
    } else {
        error = emit_operand(compiler);
    }
    while (!error && precedence(peek(compiler)) > bound) {
        char step = *compiler->at++;
        error = compile_infix(compiler, precedence(step), nesting + 1);
        error = error ? error : emit(compiler, step, 0);
    }
    return error;
}

int rs_recipe_compile(struct rs_recipe *recipe, const char *formula, bool postfix, const int *bases,
                      int base_count)
{
    *recipe = (struct rs_recipe){0};
    struct compiler compiler = {recipe, formula, bases, base_count, 0};
    int error = postfix ? compile_postfix(&compiler) : compile_infix(&compiler, 0, 0);
    return error                                                           ? error
           : compiler.depth == 1 && !peek(&compiler) && recipe->term_count ? 0
                                                                           : -EINVAL;
}

void rs_recipe_of_native(struct rs_recipe *recipe, const struct rs_native *native)
{
    *recipe = (struct rs_recipe){.terms = {native}, .term_count = 1, .step_count = 1, .steps = "N"};
}

static long double apply(char step, long double a, long double b)
{
    switch (step) {
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    default:
        return b ? a / b : 0;
    }
}

int64_t rs_recipe_evaluate(const struct rs_recipe *recipe, const int64_t *values)
{
    /* A long double holds every count exactly, and a ratio may be multiplied before it is cut. */
    long double stack[RS_MAX_STEPS / 2 + 1] = {0};
    int depth = 0;
    for (int i = 0; i < recipe->step_count; i++) {
        if (recipe->steps[i] == 'N') {
            stack[depth++] = values[(int)recipe->operands[i]];
        } else if (recipe->steps[i] == '#') {
            stack[depth++] = recipe->operands[i];
        } else if (depth >= 2) {
            depth--;
            stack[depth - 1] = apply(recipe->steps[i], stack[depth - 1], stack[depth]);
        }
    }
    return stack[0] > INT64_MIN && stack[0] < INT64_MAX ? (int64_t)stack[0]
           : stack[0] < 0                               ? INT64_MIN
                                                        : INT64_MAX;
}

bool rs_recipe_adds_up(const struct rs_recipe *recipe)
{
    /* Each value on the stack is a plain number or grows in step with the counts. */
    bool grows[RS_MAX_STEPS] = {0};
    int depth = 0;
    for (int i = 0; i < recipe->step_count; i++) {
        char step = recipe->steps[i];
        if (!is_operator(step) || depth < 2) {
            grows[depth++] = step == 'N';
            continue;
        }
        bool b = grows[--depth];
        bool a = grows[depth - 1];
        if (step == '*' ? a && b : step == '/' ? b : a != b)
            return false;
        grows[depth - 1] = a || b;
    }
    return true;
}

const char *rs_recipe_unit(const struct rs_recipe *recipe)
{
    const char *unit = recipe->terms[0]->unit;
    for (int i = 0; i < recipe->step_count; i++) {
        bool keeps = recipe->steps[i] == 'N'
                         ? !strcmp(recipe->terms[(int)recipe->operands[i]]->unit, unit)
                         : recipe->steps[i] == '+' || recipe->steps[i] == '-';
        if (!keeps)
            return "count";
    }
    return unit;
}

static const char *kind(const struct rs_recipe *recipe)
{
    const char *names[] = {"DERIVED_ADD", "DERIVED_SUB"};
    if (recipe->step_count == 1)
        return "NOT_DERIVED";
    for (int k = 0; k < 2 && recipe->step_count == 2 * recipe->term_count - 1; k++) {
        int plain = 1;
        while (plain < recipe->step_count && recipe->steps[plain] == 'N' &&
               recipe->steps[plain + 1] == "+-"[k])
            plain += 2;
        if (plain == recipe->step_count)
            return names[k];
    }
    return "DERIVED_POSTFIX";
}

void rs_recipe_describe(const struct rs_recipe *recipe, PAPI_event_info_t *info)
{
    RS_SET_TEXT(info->derived, kind(recipe));
    info->count = recipe->term_count;
    for (int t = 0; t < recipe->term_count; t++) {
        info->code[t] = recipe->terms[t]->code;
        RS_SET_TEXT(info->name[t], recipe->terms[t]->name);
    }
    for (int i = 0; i < recipe->step_count && !strcmp(info->derived, "DERIVED_POSTFIX"); i++) {
        size_t used = strlen(info->postfix);
        size_t room = sizeof info->postfix - used;
        if (is_operator(recipe->steps[i]))
            snprintf(info->postfix + used, room, "%c|", recipe->steps[i]);
        else
            snprintf(info->postfix + used, room, "%s%.15g|", recipe->steps[i] == 'N' ? "N" : "",
                     recipe->operands[i]);
    }
}
