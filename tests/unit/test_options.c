#include "unit.h"

#include "base/options.h"
#include "base/text.h"
#include "base/units.h"

struct args {
	bool all, children, no_inherit;
	int verbose, level;
	const char *graph;
	uint64_t size, delay_ns;
	u32_vector cpus;
};

#define ARG(field) offsetof(struct args, field)
static const struct option_spec inner[] = {
	{ 'a', "cpu", ARG_NUMBERS, 0 }, // Its letter is shadowed.
	{ 0 },
};
static const struct option_spec options[] = {
	{ 'a', "all", ARG_FLAG, ARG(all) },
	{ 0, "children", ARG_FLAG, ARG(children) },
	{ 'i', "no-inherit", ARG_FLAG, ARG(no_inherit) },
	{ 'v', "verbose", ARG_COUNT, ARG(verbose) },
	{ 'z', "level", ARG_INT, ARG(level), .implied = "1" },
	{ 'g', "call-graph", ARG_STRING, ARG(graph), .implied = "graph", .detached = true },
	{ 'm', "size", ARG_SIZE, ARG(size) },
	{ 'D', "delay", ARG_MILLISECONDS, ARG(delay_ns) },
	{ 0, "gtk", ARG_REFUSED, .help = "use the page" },
	{ .kind = ARG_TABLE, .offset = ARG(cpus), .table = inner },
	{ 0 },
};

struct parsed {
	string_vector owned;
	char *words[16];
	struct args args;
	struct operands rest;
};

static void parsed_deinit(struct parsed *parsed)
{
	options_deinit(options, &parsed->args);
	string_vector_deinit(&parsed->owned);
}

static struct error *parse(struct parsed *parsed, const char *line, bool stop_at_operand)
{
	parsed_deinit(parsed);
	*parsed = (struct parsed){ .args = { .children = true, .no_inherit = true } };
	text_split(line, ' ', &parsed->owned);
	for (size_t i = 0; i < parsed->owned.count; i++)
		parsed->words[i] = parsed->owned.items[i];
	return options_parse(options, &parsed->args, parsed->words, (int)parsed->owned.count,
			     stop_at_operand, &parsed->rest);
}

static void perfs_spellings_are_taken(void **state)
{
	SCOPED(parsed_deinit) struct parsed p = { 0 };
	assert_succeeds(parse(&p, "-avvm16M x --no-child --inherit --del=5 --cpu 3,1-3", false));
	assert_true(p.args.all && !p.args.children && !p.args.no_inherit);
	assert_int_equal(p.args.verbose, 2);
	assert_int_equal(p.args.size, 16 << 20);
	assert_int_equal(p.args.delay_ns, 5 * NS_PER_MS);
	assert_int_equal(p.args.cpus.count, 3);
	assert_int_equal(p.rest.count, 1);
}

static void optional_values(void **state)
{
	SCOPED(parsed_deinit) struct parsed p = { 0 };
	assert_succeeds(parse(&p, "-z 3 -g none", false));
	assert_int_equal(p.args.level, 1);
	assert_string_equal(p.args.graph, "none");
	assert_succeeds(parse(&p, "-g -z3", false));
	assert_int_equal(p.args.level, 3);
	assert_string_equal(p.args.graph, "graph");
}

static void a_commands_own_options_are_left_alone(void **state)
{
	SCOPED(parsed_deinit) struct parsed p = { 0 };
	assert_succeeds(parse(&p, "-v ls -a -- --help", true));
	assert_false(p.args.all || p.rest.wants_help);
	assert_int_equal(p.rest.count, 4);
	assert_null(p.rest.words[4]);
}

static void mistakes_are_named(void **state)
{
	SCOPED(parsed_deinit) struct parsed p = { 0 };
	assert_fails_with(parse(&p, "--chidlren", false), "did you mean --children?");
	assert_fails_with(parse(&p, "--c", false), "ambiguous");
	assert_fails_with(parse(&p, "-m", false), "-m needs a value");
	assert_fails_with(parse(&p, "-m 3X", false), "'3X' is not a size");
	assert_fails_with(parse(&p, "-D -1s", false), "is not a time");
	assert_fails_with(parse(&p, "--cpu 3-1", false), "is not a list");
	assert_fails_with(parse(&p, "--all=1", false), "takes no value");
	assert_fails_with(parse(&p, "--gtk", false), "--gtk is not built; use the page");
}

static void figures_are_short(void **state)
{
	assert_string_equal(format_time(1250 * NS_PER_MS).text, "1.25 s");
	assert_string_equal(format_time(100 * NS_PER_US).text, "100 us");
	assert_string_equal(format_size(3200 << 10).text, "3.12 MB");
	assert_string_equal(format_count(1234567).text, "1,234,567");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(perfs_spellings_are_taken),
		cmocka_unit_test(optional_values),
		cmocka_unit_test(a_commands_own_options_are_left_alone),
		cmocka_unit_test(mistakes_are_named),
		cmocka_unit_test(figures_are_short),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
