#include "base/options.h"

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

struct parser {
	option_vector options;
	char *args;
	char **next, **end; // The words not yet read.
	bool wants_help;
};

static void flatten_at(const struct option_spec *table, size_t base, option_vector *out)
{
	for (; table->letter || table->name || table->table; table++) {
		if (table->kind == ARG_TABLE) {
			flatten_at(table->table, base + table->offset, out);
			continue;
		}
		struct option_spec option = *table;
		option.offset += base;
		vector_for_each(earlier, out) {
			if (earlier->letter == option.letter)
				option.letter = 0;
			if (earlier->name && option.name && text_equal(earlier->name, option.name))
				option.name = NULL;
		}
		if (option.letter || option.name)
			vector_push(out, option);
	}
}

void options_flatten(const struct option_spec *table, option_vector *out)
{
	flatten_at(table, 0, out);
}

const char *option_placeholder(const struct option_spec *option)
{
	static const char *const by_kind[ARG_TABLE + 1] = {
		[ARG_STRING] = "TEXT",	[ARG_PATH] = "FILE",	   [ARG_WORDS] = "TEXT",
		[ARG_NAMES] = "NAMES",	[ARG_NUMBERS] = "LIST",	   [ARG_INT] = "N",
		[ARG_U64] = "N",	[ARG_DOUBLE] = "N",	   [ARG_SIZE] = "SIZE",
		[ARG_SECONDS] = "TIME", [ARG_MILLISECONDS] = "MS",
	};
	return option->placeholder ? option->placeholder : by_kind[option->kind];
}

static struct error *add_names_of_file(string_vector *names, const char *path)
{
	enum { MAX_FILE_BYTES = 64 << 20 };
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	struct error *err = file_read(path, MAX_FILE_BYTES, &text);
	size_t before = names->count;
	struct lines lines = lines_make(&text);
	for (const char *line; !err && (line = lines_next(&lines));)
		vector_push(names, string_copy(line));
	// An empty list would mean no filter at all.
	if (!err && names->count == before)
		err = error_create(0, "%s holds no names", path);
	return error_hint(err, "give a file with one name on each line");
}

static struct error *add_names(string_vector *names, const char *list)
{
	static const char scheme[] = "file://";
	SCOPED(string_vector_deinit) string_vector pieces = { 0 };
	text_split(list, ',', &pieces);
	struct error *err = NULL;
	for (size_t i = 0; !err && i < pieces.count; i++) {
		if (text_starts_with(pieces.items[i], scheme))
			err = add_names_of_file(names, pieces.items[i] + strlen(scheme));
		else
			vector_push(names, TAKE(pieces.items[i]));
	}
	return err;
}

static struct error *store(const struct option_spec *option, void *field, const char *value)
{
	switch (option->kind) {
	case ARG_STRING:
	case ARG_PATH:
		*(const char **)field = value;
		return NULL;
	case ARG_WORDS:
		vector_push((string_vector *)field, string_copy(value));
		return NULL;
	case ARG_NAMES:
		return add_names(field, value);
	case ARG_NUMBERS:
		return parse_number_list(value, field);
	case ARG_INT:
		return parse_int(value, field);
	case ARG_U64:
		return parse_u64(value, field);
	case ARG_DOUBLE:
		return parse_double(value, field);
	case ARG_SIZE:
		return parse_size(value, field);
	case ARG_SECONDS:
		return parse_time(value, NS_PER_S, field);
	case ARG_MILLISECONDS:
		return parse_time(value, NS_PER_MS, field);
	case ARG_CUSTOM:
		return option->parse(field, value);
	default:
		return NULL;
	}
}

static struct error *apply_bare(const struct option_spec *option, void *field, bool negated)
{
	if (option->kind == ARG_FLAG)
		*(bool *)field = !negated;
	else if (option->kind == ARG_COUNT)
		*(int *)field = negated ? 0 : *(int *)field + 1;
	return option->kind == ARG_CUSTOM ? option->parse(field, NULL) : NULL;
}

// `spelt` is the option as typed, and `value` what was attached to it, or NULL.
static struct error *apply(struct parser *parser, const struct option_spec *option,
			   const char *spelt, const char *value, bool negated)
{
	if (option->kind == ARG_REFUSED)
		return error_hint(error_create(0, "perf's option %s is not built", spelt), "%s",
				  option->help);
	void *field = parser->args + option->offset;
	const char *placeholder = option_placeholder(option);
	if (!placeholder || negated) {
		if (value)
			return error_hint(error_create(0, "%s takes no value", spelt),
					  "leave out '=%s'", value);
		return error_wrap(apply_bare(option, field, negated), "%s", spelt);
	}
	if (!value && parser->next < parser->end &&
	    (!option->implied || (option->detached && **parser->next != '-')))
		value = *parser->next++;
	if (!value)
		value = option->implied;
	if (!value)
		return error_hint(error_create(0, "%s needs a value", spelt), "write %s %s", spelt,
				  placeholder);
	return error_wrap(store(option, field, value), "%s", spelt);
}

// Some tools pass "-F 1000" as one word. In a name, a path or a separator, spaces count.
static const char *attached_value(const struct option_spec *option, const char *rest)
{
	const char *placeholder = option_placeholder(option);
	if (!*rest)
		return NULL;
	if (option->kind == ARG_STRING || option->kind == ARG_PATH || option->kind == ARG_NAMES ||
	    (option->kind == ARG_CUSTOM && text_equal(placeholder, "TEXT")))
		return rest;
	return rest + strspn(rest, " ");
}

static struct error *parse_letters(struct parser *parser, const char *letters)
{
	for (; *letters; letters++) {
		const struct option_spec *found = NULL;
		vector_for_each(option, &parser->options)
			if (option->letter == *letters)
				found = option;
		const char spelt[] = { '-', *letters, '\0' };
		if (!found && *letters == 'h') {
			parser->wants_help = true;
			return NULL;
		}
		if (!found)
			return error_create(0, "unknown option %s", spelt);
		if (option_placeholder(found))
			return apply(parser, found, spelt, attached_value(found, letters + 1),
				     false);
		struct error *err = apply(parser, found, spelt, NULL, false);
		if (err)
			return err;
	}
	return NULL;
}

enum match { MATCH_NONE, MATCH_PREFIX, MATCH_NEGATED, MATCH_EXACT };

static enum match match_name(const struct option_spec *option, const char *typed, bool *negated)
{
	const char *name = option->name;
	*negated = false;
	if (!name)
		return MATCH_NONE;
	if (text_starts_with(name, typed))
		return text_equal(name, typed) ? MATCH_EXACT : MATCH_PREFIX;
	if (option->kind != ARG_FLAG && option->kind != ARG_COUNT && option->kind != ARG_IGNORED)
		return MATCH_NONE;
	*negated = true;
	if (text_starts_with(name, "no-"))
		return text_equal(name + 3, typed) ? MATCH_NEGATED : MATCH_NONE;
	if (!text_starts_with(typed, "no-") || !text_starts_with(name, typed + 3))
		return MATCH_NONE;
	return text_equal(name, typed + 3) ? MATCH_NEGATED : MATCH_PREFIX;
}

static struct error *unknown_name(const struct parser *parser, const char *spelt)
{
	struct spelling spelling = { .word = spelt + 2 };
	vector_for_each(option, &parser->options)
		if (option->name)
			spelling_offer(&spelling, option->name);
	struct error *err = error_create(0, "unknown option %s", spelt);
	return spelling.best ? error_hint(err, "did you mean --%s?", spelling.best) : err;
}

static struct error *parse_name(struct parser *parser, const char *word)
{
	const char *equals = strchr(word, '=');
	SCOPED(memory_release) char *spelt = string_copy_n(word, strcspn(word, "="));
	const struct option_spec *found = NULL, *rival = NULL;
	enum match best = MATCH_NONE;
	bool found_negated = false;
	vector_for_each(option, &parser->options) {
		bool negated;
		enum match match = match_name(option, spelt + 2, &negated);
		if (match > best) {
			best = match;
			found = option;
			found_negated = negated;
			rival = NULL;
		} else if (match == MATCH_PREFIX && best == MATCH_PREFIX) {
			rival = option;
		}
	}
	if (!found)
		return unknown_name(parser, spelt);
	if (rival)
		return error_hint(error_create(0, "option %s is ambiguous", spelt),
				  "it could be --%s or --%s", found->name, rival->name);
	return apply(parser, found, spelt, equals ? equals + 1 : NULL, found_negated);
}

struct error *options_parse(const struct option_spec *table, void *args, char **words, int count,
			    bool stop_at_operand, struct operands *rest)
{
	struct parser parser = { .args = args, .next = words, .end = words + count };
	options_flatten(table, &parser.options);
	struct error *err = NULL;
	int kept = 0;
	for (bool only_operands = false; !err && !parser.wants_help && parser.next < parser.end;) {
		char *word = *parser.next++;
		if (only_operands || word[0] != '-' || !word[1]) {
			words[kept++] = word;
			only_operands |= stop_at_operand;
		} else if (text_equal(word, "--")) {
			only_operands = true;
		} else if (text_equal(word, "--help")) {
			parser.wants_help = true;
		} else {
			err = word[1] == '-' ? parse_name(&parser, word) :
					       parse_letters(&parser, word + 1);
		}
	}
	words[kept] = NULL;
	*rest = (struct operands){ words, kept, parser.wants_help };
	vector_deinit(&parser.options);
	return err;
}

void options_deinit(const struct option_spec *table, void *args)
{
	SCOPED(vector_release) option_vector options = { 0 };
	options_flatten(table, &options);
	vector_for_each(option, &options) {
		void *field = (char *)args + option->offset;
		if (option->kind == ARG_WORDS || option->kind == ARG_NAMES)
			string_vector_deinit(field);
		else if (option->kind == ARG_NUMBERS)
			vector_deinit((u32_vector *)field);
	}
}
