#include "kernel/metrics/formula.h"

#include <ctype.h>
#include <math.h>

#include "base/containers/string_table.h"
#include "base/text.h"

enum { MAX_DEPTH = 256, MAX_OPERANDS = 3 };

enum operation {
	OP_NUMBER,
	OP_ELAPSED,
	OP_UNKNOWN, // A constant, which only matters if the result depends on it.
	OP_COUNT, // These four read an event.
	OP_IN_UNITS,
	OP_COUNTERS,
	OP_SOURCES,
	OP_OR, // From here on they have two operands.
	OP_XOR,
	OP_AND,
	OP_LESS,
	OP_GREATER,
	OP_AT_MOST,
	OP_AT_LEAST,
	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_REMAINDER,
	OP_MIN,
	OP_MAX,
	OP_RATIO, // A division that gives 0 where the other has no result.
	OP_CHOOSE, // Three: the condition, and the values if it holds and if not.
};

struct formula_step {
	enum operation operation;
	uint32_t operands[MAX_OPERANDS]; // Earlier steps.
	uint32_t name; // An index: into the compiler's names, and in the end into the events.
	double number;
};

// The longer of two spellings comes first.
static const struct infix {
	const char *text;
	enum operation operation;
	int precedence;
} infixes[] = {
	{ "||", OP_OR, 1 },	  { "|", OP_OR, 1 },	    { "^", OP_XOR, 2 },
	{ "&&", OP_AND, 3 },	  { "&", OP_AND, 3 },	    { "<=", OP_AT_MOST, 4 },
	{ ">=", OP_AT_LEAST, 4 }, { "<", OP_LESS, 4 },	    { ">", OP_GREATER, 4 },
	{ "+", OP_ADD, 5 },	  { "-", OP_SUBTRACT, 5 },  { "*", OP_MULTIPLY, 6 },
	{ "/", OP_DIVIDE, 6 },	  { "%", OP_REMAINDER, 6 },
};
enum { UNARY_PRECEDENCE = 7 };

static const struct function {
	const char *name;
	enum operation operation;
} functions[] = {
	{ "min", OP_MIN },
	{ "max", OP_MAX },
	{ "d_ratio", OP_RATIO },
	{ "in_units", OP_IN_UNITS },
	{ "source_count", OP_SOURCES },
	{ "aggr_nr", OP_COUNTERS },
};

static size_t operand_count(enum operation operation)
{
	return operation == OP_CHOOSE ? 3 : operation >= OP_OR ? 2 : 0;
}

static bool reads_event(enum operation operation)
{
	return operation >= OP_COUNT && operation <= OP_SOURCES;
}

static double combine(enum operation operation, double a, double b)
{
	if (isnan(a) || isnan(b))
		return NAN;
	switch (operation) {
	case OP_OR:
		return a != 0 || b != 0;
	case OP_XOR:
		return (a != 0) != (b != 0);
	case OP_AND:
		return a != 0 && b != 0;
	case OP_LESS:
		return a < b;
	case OP_GREATER:
		return a > b;
	case OP_AT_MOST:
		return a <= b;
	case OP_AT_LEAST:
		return a >= b;
	case OP_ADD:
		return a + b;
	case OP_SUBTRACT:
		return a - b;
	case OP_MULTIPLY:
		return a * b;
	case OP_REMAINDER:
		return fmod(trunc(a), trunc(b));
	case OP_MIN:
		return MIN(a, b);
	case OP_MAX:
		return MAX(a, b);
	default:
		return b != 0 ? a / b : operation == OP_RATIO ? 0 : NAN;
	}
}

#define NOT_YET UINT32_MAX
#define UNDER_WAY (UINT32_MAX - 1)

// Its failure is sticky: from then on the text is at its end, and each step is the first.
struct compiler {
	struct formula_scope *scope;
	const char *next;
	VECTOR(struct formula_step) steps;
	struct string_table names;
	u32_vector defined; // By name: the step that its definition became, NOT_YET or UNDER_WAY.
	int depth;
	struct error *err;
};

static void compiler_deinit(struct compiler *compiler)
{
	vector_deinit(&compiler->steps);
	string_table_deinit(&compiler->names);
	vector_deinit(&compiler->defined);
}

static uint32_t fail(struct compiler *compiler, struct error *err)
{
	compiler->err = error_first(compiler->err, err);
	compiler->next = "";
	return 0;
}

static uint32_t fail_expecting(struct compiler *compiler, const char *what)
{
	return fail(compiler, *compiler->next ?
				      error_create(0, "its formula needs %s at '%.30s'", what,
						   compiler->next) :
				      error_create(0, "its formula ends without %s", what));
}

// Works out at once what depends on no event.
static uint32_t add_step(struct compiler *compiler, struct formula_step step)
{
	if (operand_count(step.operation)) {
		const struct formula_step *a = &compiler->steps.items[step.operands[0]];
		const struct formula_step *b = &compiler->steps.items[step.operands[1]];
		if (a->operation == OP_NUMBER && step.operation == OP_CHOOSE && !isnan(a->number))
			return step.operands[a->number != 0 ? 1 : 2];
		if (a->operation == OP_NUMBER && b->operation == OP_NUMBER &&
		    step.operation != OP_CHOOSE)
			step = (struct formula_step){ .number = combine(step.operation, a->number,
									b->number) };
	}
	vector_push(&compiler->steps, step);
	return compiler->steps.count - 1;
}

static uint32_t add_named(struct compiler *compiler, enum operation operation, const char *name)
{
	return add_step(compiler,
			(struct formula_step){ operation,
					       .name = string_table_id(&compiler->names, name) });
}

static bool is_name_letter(char letter)
{
	return isalnum((unsigned char)letter) || (letter && strchr("_.:@?#\\", letter));
}

// Steps over blanks, and then over the token if that is next.
static bool take(struct compiler *compiler, const char *token)
{
	compiler->next += strspn(compiler->next, " \t\r\n");
	size_t length = strlen(token);
	if (!text_starts_with(compiler->next, token) ||
	    (is_name_letter(*token) && is_name_letter(compiler->next[length])))
		return false;
	compiler->next += length;
	return true;
}

static void expect(struct compiler *compiler, const char *token, const char *what)
{
	if (!take(compiler, token))
		fail_expecting(compiler, what);
}

// A backslash makes the next character part of the name, and @ stands for the slash of PMU/TERMS/.
static const char *take_name(struct compiler *compiler)
{
	SCOPED(buffer_deinit) struct buffer name = { 0 };
	take(compiler, "");
	while (is_name_letter(*compiler->next)) {
		compiler->next += *compiler->next == '\\' && compiler->next[1];
		buffer_put_u8(&name, *compiler->next == '@' ? '/' : *compiler->next);
		compiler->next++;
	}
	if (!name.size)
		fail_expecting(compiler, "a name or a number");
	return string_table_intern(&compiler->names, buffer_text(&name));
}

static uint32_t take_expression(struct compiler *compiler);

static uint32_t take_whole(struct compiler *compiler, const char *text)
{
	const char *outer = compiler->next;
	compiler->next = text;
	uint32_t step = take_expression(compiler);
	if (*compiler->next)
		fail_expecting(compiler, "an operator");
	compiler->next = compiler->err ? "" : outer;
	return step;
}

static uint32_t add_constant(struct compiler *compiler, const char *function, const char *name)
{
	double value = compiler->scope->constant(compiler->scope, function, name);
	if (!isnan(value))
		return add_step(compiler, (struct formula_step){ .number = value });
	SCOPED(memory_release)
	char *text = function ? string_printf("%s(%s)", function, name) : string_copy(name);
	return add_named(compiler, OP_UNKNOWN, text);
}

static uint32_t add_meaning(struct compiler *compiler, const char *name)
{
	if (*name == '#')
		return add_constant(compiler, NULL, name);
	if (text_equal(name, "duration_time"))
		return add_step(compiler, (struct formula_step){ OP_ELAPSED });
	const char *definition = compiler->scope->definition(compiler->scope, name);
	if (!definition)
		return add_named(compiler, OP_COUNT, name);
	uint32_t id = string_table_id(&compiler->names, name);
	while (compiler->defined.count <= id)
		vector_push(&compiler->defined, NOT_YET);
	if (compiler->defined.items[id] == UNDER_WAY)
		return fail(compiler, error_create(0, "%s is defined by itself", name));
	if (compiler->defined.items[id] == NOT_YET) {
		compiler->defined.items[id] = UNDER_WAY;
		uint32_t step = take_whole(compiler, definition);
		compiler->defined.items[id] = step;
	}
	return compiler->defined.items[id];
}

static uint32_t take_arguments(struct compiler *compiler, const char *name)
{
	const struct function *function = functions;
	while (function < functions + ARRAY_SIZE(functions) && !text_equal(function->name, name))
		function++;
	if (function == functions + ARRAY_SIZE(functions))
		return add_constant(compiler, name, take_name(compiler));
	if (reads_event(function->operation))
		return add_named(compiler, function->operation, take_name(compiler));
	uint32_t first = take_expression(compiler);
	expect(compiler, ",", "a comma");
	uint32_t second = take_expression(compiler);
	return add_step(compiler, (struct formula_step){ function->operation, { first, second } });
}

// A name may start with a digit too, so a number must not run on into one.
static bool take_number(struct compiler *compiler, double *number)
{
	char *end;
	*number = strtod(compiler->next, &end);
	bool found = (isdigit((unsigned char)*compiler->next) || *compiler->next == '.') &&
		     end > compiler->next && !is_name_letter(*end);
	if (found)
		compiler->next = end;
	return found;
}

static uint32_t take_operation(struct compiler *compiler, int precedence);

static uint32_t take_operand(struct compiler *compiler)
{
	bool negates = take(compiler, "-");
	if (negates || take(compiler, "!")) {
		uint32_t left = add_step(compiler, (struct formula_step){ .number = !negates });
		uint32_t right = take_operation(compiler, UNARY_PRECEDENCE);
		return add_step(compiler, (struct formula_step){ negates ? OP_SUBTRACT : OP_XOR,
								 { left, right } });
	}
	double number;
	if (take_number(compiler, &number))
		return add_step(compiler, (struct formula_step){ .number = number });
	const char *name = *compiler->next == '(' ? NULL : take_name(compiler);
	if (!take(compiler, "(") && name)
		return add_meaning(compiler, name);
	uint32_t step = name ? take_arguments(compiler, name) : take_expression(compiler);
	expect(compiler, ")", "')'");
	return step;
}

static const struct infix *take_infix(struct compiler *compiler, int precedence)
{
	for (const struct infix *infix = infixes; infix < infixes + ARRAY_SIZE(infixes); infix++)
		if (infix->precedence >= precedence && take(compiler, infix->text))
			return infix;
	return NULL;
}

static bool descend(struct compiler *compiler)
{
	if (++compiler->depth > MAX_DEPTH)
		fail(compiler, error_create(0, "its formula is nested too deeply"));
	return !compiler->err;
}

// Operands that are joined by operators of at least this precedence.
static uint32_t take_operation(struct compiler *compiler, int precedence)
{
	uint32_t left = descend(compiler) ? take_operand(compiler) : 0;
	for (const struct infix *infix; (infix = take_infix(compiler, precedence));) {
		uint32_t right = take_operation(compiler, infix->precedence + 1);
		left = add_step(compiler,
				(struct formula_step){ infix->operation, { left, right } });
	}
	compiler->depth--;
	return left;
}

static uint32_t take_expression(struct compiler *compiler)
{
	uint32_t step = descend(compiler) ? take_operation(compiler, 0) : 0;
	if (take(compiler, "if")) {
		uint32_t condition = take_operation(compiler, 0);
		expect(compiler, "else", "'else'");
		uint32_t otherwise = take_expression(compiler);
		step = add_step(compiler,
				(struct formula_step){ OP_CHOOSE, { condition, step, otherwise } });
	}
	compiler->depth--;
	return step;
}

// Copies the steps on which the result depends.
static struct error *keep_needed(const struct compiler *compiler, uint32_t result,
				 struct formula *out)
{
	const struct formula_step *steps = compiler->steps.items;
	SCOPED(memory_release) bool *is_needed = memory_alloc(result + 1, sizeof *is_needed);
	is_needed[result] = true;
	for (uint32_t i = result + 1; i--;)
		for (size_t n = 0; is_needed[i] && n < operand_count(steps[i].operation); n++)
			is_needed[steps[i].operands[n]] = true;
	SCOPED(memory_release) uint32_t *new_index = memory_alloc(result + 1, sizeof *new_index);
	SCOPED(string_table_deinit) struct string_table events = { 0 };
	for (uint32_t i = 0; i <= result; i++) {
		if (!is_needed[i])
			continue;
		struct formula_step step = steps[i];
		if (step.operation == OP_UNKNOWN)
			return error_create(0, "the value of %s is not known",
					    compiler->names.strings.items[step.name]);
		if (reads_event(step.operation))
			step.name =
				string_table_id(&events, compiler->names.strings.items[step.name]);
		for (size_t n = 0; n < operand_count(step.operation); n++)
			step.operands[n] = new_index[step.operands[n]];
		new_index[i] = out->steps.count;
		vector_push(&out->steps, step);
	}
	vector_for_each(event, &events.strings)
		vector_push(&out->events, string_copy(*event));
	return NULL;
}

struct error *formula_compile(const char *text, struct formula_scope *scope, struct formula *out)
{
	SCOPED(compiler_deinit) struct compiler compiler = { scope, "" };
	add_step(&compiler, (struct formula_step){ .number = NAN }); // What a failure gives.
	uint32_t result = take_whole(&compiler, text);
	return compiler.err ? compiler.err : keep_needed(&compiler, result, out);
}

void formula_deinit(struct formula *formula)
{
	vector_deinit(&formula->steps);
	string_vector_deinit(&formula->events);
}

static double step_value(const struct formula_step *step, const double *values,
			 const struct formula_input *inputs, double elapsed_s)
{
	double first = values[step->operands[0]];
	switch (step->operation) {
	case OP_NUMBER:
		return step->number;
	case OP_ELAPSED:
		return elapsed_s;
	case OP_COUNT:
		return inputs[step->name].count;
	case OP_IN_UNITS:
		return inputs[step->name].count * inputs[step->name].scale;
	case OP_COUNTERS:
		return inputs[step->name].counters;
	case OP_SOURCES:
		return inputs[step->name].sources;
	case OP_CHOOSE:
		return isnan(first) ? NAN : values[step->operands[first != 0 ? 1 : 2]];
	default:
		return combine(step->operation, first, values[step->operands[1]]);
	}
}

double formula_evaluate(const struct formula *formula, const struct formula_input *inputs,
			double elapsed_s)
{
	SCOPED(memory_release) double *values = memory_alloc(formula->steps.count, sizeof *values);
	for (size_t i = 0; i < formula->steps.count; i++)
		values[i] = step_value(&formula->steps.items[i], values, inputs, elapsed_s);
	double result = values[formula->steps.count - 1];
	return isfinite(result) ? result : NAN;
}
