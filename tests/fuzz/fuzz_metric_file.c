// A vendor's JSON file of metrics, all the way to their values.
#include <math.h>

#include "base/text.h"
#include "kernel/metrics/definitions.h"
#include "kernel/metrics/event_name.h"
#include "kernel/metrics/formula.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct scope {
	struct formula_scope base;
	metric_definition_vector definitions;
};

static const char *find_definition(struct formula_scope *base, const char *name)
{
	vector_for_each(definition, &CONTAINER_OF(base, struct scope, base)->definitions)
		if (text_equal(definition->name, name))
			return definition->formula;
	return NULL;
}

static double find_constant(struct formula_scope *base, const char *function, const char *name)
{
	return *name == '#' || function ? (double)(strlen(name) % 3) : NAN;
}

static void evaluate(const struct formula *formula)
{
	SCOPED(vector_release) VECTOR(struct formula_input) inputs = { 0 };
	vector_for_each(event, &formula->events) {
		SCOPED(event_name_deinit) struct event_name name = event_name_split(*event);
		vector_push(&inputs, (struct formula_input){ (double)strlen(name.event), 2, 1 });
	}
	formula_evaluate(formula, inputs.items, 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	struct scope scope = { { find_definition, find_constant } };
	buffer_put(&text, data, size);
	error_destroy(metric_file_parse(&text, &scope.definitions));
	vector_for_each(definition, &scope.definitions) {
		SCOPED(formula_deinit) struct formula formula = { 0 };
		SCOPED(error_release)
		struct error *err = formula_compile(definition->formula, &scope.base, &formula);
		if (!err)
			evaluate(&formula);
	}
	metric_definitions_deinit(&scope.definitions);
	return 0;
}
