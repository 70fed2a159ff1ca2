#include "kernel/events/event_syntax.h"

#include <ctype.h>

#include "base/text.h"

static const char *skip_space(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

static char *copy_trimmed(const char *start, const char *end)
{
	while (start < end && isspace((unsigned char)*start))
		start++;
	while (end > start && isspace((unsigned char)end[-1]))
		end--;
	return string_copy_n(start, end - start);
}

// The first of `stops` outside quotes, or the end of the text; NULL if a quote is left open.
static const char *find_unquoted(const char *text, const char *stops)
{
	for (; *text && !strchr(stops, *text); text++)
		if (*text == '\'' && !(text = strchr(text + 1, '\'')))
			return NULL;
	return text;
}

static struct error *expected(const char *what, const char *at)
{
	struct error *err = *at ? error_create(0, "expected %s at '%s'", what, at) :
				  error_create(0, "expected %s at the end", what);
	return error_hint(err, "events look like cycles:u, sched:sched_switch, "
			       "cpu/event=0x2e,umask=0x41/ or {cycles,instructions}");
}

static char *copy_value(const char *start, const char *end)
{
	SCOPED(memory_release) char *value = copy_trimmed(start, end);
	size_t length = strlen(value);
	if (length >= 2 && value[0] == '\'' && value[length - 1] == '\'')
		return string_copy_n(value + 1, length - 2);
	return TAKE(value);
}

struct error *terms_parse(const char *text, term_vector *terms)
{
	if (!*skip_space(text))
		return NULL;
	for (;;) {
		const char *end = find_unquoted(text, ",");
		if (!end)
			return expected("a closing quote", "");
		const char *equals = memchr(text, '=', end - text);
		struct term *term = vector_add(terms);
		term->name = copy_trimmed(text, equals ? equals : end);
		term->value = equals ? copy_value(equals + 1, end) : NULL;
		if (!*term->name)
			return expected("a term", text);
		if (term->value && !*term->value)
			return expected("a value", text);
		if (!*end)
			return NULL;
		text = end + 1;
	}
}

static const char *find_head_end(const char *head)
{
	const char *end = head + strcspn(head, ",{}/");
	// In "mem:0x1000/8:w" the slash brings a length.
	if (text_starts_with(head, "mem:") && end[0] == '/' && isdigit((unsigned char)end[1]))
		end += 1 + strcspn(end + 1, ",{}/");
	return end;
}

static struct error *take_terms(const char **text, struct event_phrase *phrase)
{
	const char *start = *text + 1, *end = find_unquoted(start, "/");
	if (!end || !*end)
		return expected(end ? "a closing '/'" : "a closing quote", "");
	SCOPED(memory_release) char *terms = string_copy_n(start, end - start);
	const char *modifiers = end + 1 + (end[1] == ':');
	*text = modifiers + strcspn(modifiers, ",{}/");
	if (skip_space(modifiers) < *text)
		phrase->modifiers = copy_trimmed(modifiers, *text);
	phrase->has_terms = true;
	return terms_parse(terms, &phrase->terms);
}

static struct error *take_phrase(const char **text, struct event_clause *clause)
{
	const char *start = skip_space(*text);
	*text = find_head_end(start);
	if (*text == start)
		return expected("an event", start);
	struct event_phrase *phrase = vector_add(&clause->phrases);
	phrase->head = copy_trimmed(start, *text);
	struct error *err = **text == '/' ? take_terms(text, phrase) : NULL;
	phrase->text = copy_trimmed(start, *text);
	return err;
}

static struct error *take_clause(const char **text, struct event_clause *clause)
{
	const char *start = skip_space(*text), *brace = find_head_end(start);
	if (*brace != '{')
		return take_phrase(text, clause);
	clause->is_group = true;
	clause->name = brace > start ? copy_trimmed(start, brace) : NULL;
	*text = brace;
	do {
		++*text;
		struct error *err = take_phrase(text, clause);
		if (err)
			return err;
	} while (**text == ',');
	if (**text != '}')
		return expected("'}'", *text);
	if (*++*text == ':') {
		const char *modifiers = *text + 1;
		*text = strchrnul(modifiers, ',');
		clause->modifiers = copy_trimmed(modifiers, *text);
	}
	return NULL;
}

struct error *event_syntax_parse(const char *text, clause_vector *clauses)
{
	for (;; text++) {
		struct error *err = take_clause(&text, vector_add(clauses));
		text = skip_space(text);
		if (err || !*text)
			return err;
		if (*text != ',')
			return expected("a comma", text);
	}
}

void terms_deinit(term_vector *terms)
{
	vector_for_each(term, terms) {
		free(term->name);
		free(term->value);
	}
	vector_deinit(terms);
}

void clauses_deinit(clause_vector *clauses)
{
	vector_for_each(clause, clauses) {
		vector_for_each(phrase, &clause->phrases) {
			free(phrase->text);
			free(phrase->head);
			free(phrase->modifiers);
			terms_deinit(&phrase->terms);
		}
		free(clause->phrases.items);
		free(clause->name);
		free(clause->modifiers);
	}
	vector_deinit(clauses);
}
