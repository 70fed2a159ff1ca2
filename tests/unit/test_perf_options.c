// Every option and command of today's perf is built, accepted, or refused by name.
#include "unit.h"

#include "base/file.h"
#include "base/text.h"
#include "cmd/commands.h"

// The options on one command's line of perf_options.txt.
static void read_list(const char *command, string_vector *out)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	assert_null(file_read("perf_options.txt", 1 << 20, &text));
	SCOPED(memory_release) char *start = string_printf("%s: ", command);
	struct lines lines = lines_make(&text);
	for (const char *line; (line = lines_next(&lines));)
		if (text_starts_with(line, start))
			text_split(line + strlen(start), ' ', out);
}

// --source is the row "no-source", turned round.
static bool has_name(const struct option_spec *option, const char *name, bool turned_round)
{
	if (!option->name || (turned_round && !text_starts_with(option->name, "no-")))
		return false;
	return text_equal(option->name + (turned_round ? strlen("no-") : 0), name);
}

static const struct option_spec *find(const option_vector *options, char letter, const char *name)
{
	for (int turned_round = 0; turned_round < 2; turned_round++)
		vector_for_each(option, options)
			if (*name ? has_name(option, name, turned_round) : option->letter == letter)
				return option;
	return NULL;
}

// How dwell's option differs from an entry such as "F,freq=", or NULL.
static const char *difference(const option_vector *options, const char *entry)
{
	const char *start = strchr(entry, ',') + 1;
	SCOPED(memory_release) char *name = string_copy_n(start, strcspn(start, "=?"));
	char value_mark = start[strlen(name)];
	const struct option_spec *option = find(options, *entry, name);
	if (!option)
		return "is unknown";
	if (*entry != ',' && option->letter != *entry)
		return "lacks its letter";
	if (option->kind == ARG_REFUSED)
		return NULL;
	bool takes_value = option_placeholder(option);
	if (value_mark == '=')
		return takes_value && (!option->implied || option->detached) ? NULL :
									       "takes no next word";
	if (value_mark == '?')
		return takes_value && option->implied ? NULL : "has no optional value";
	return takes_value && !option->implied ? "needs a value" : NULL;
}

static void every_option_is_known(void **state)
{
	SCOPED(vector_release) command_vector all = { 0 };
	commands_flatten(&all);
	size_t compared = 0, wrong = 0;
	vector_for_each(command, &all) {
		SCOPED(string_vector_deinit) string_vector entries = { 0 };
		SCOPED(vector_release) option_vector options = { 0 };
		read_list((*command)->name, &entries);
		options_flatten((*command)->options, &options);
		compared += entries.count > 0;
		vector_for_each(entry, &entries) {
			const char *fault = difference(&options, *entry);
			if (fault)
				print_error("%s: %s %s\n", (*command)->name, *entry, fault);
			wrong += fault != NULL;
		}
	}
	assert_int_equal(wrong, 0);
	assert_int_equal(compared, 25);
}

static void every_command_is_known(void **state)
{
	SCOPED(string_vector_deinit) string_vector names = { 0 };
	read_list("commands", &names);
	assert_true(names.count > 30);
	vector_for_each(name, &names) {
		const struct command_spec *command;
		SCOPED(error_release) struct error *err = command_find(*name, &command);
		if (err && !strstr(err->message, "is not built"))
			fail_msg("%s", err->message);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_option_is_known),
		cmocka_unit_test(every_command_is_known),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
