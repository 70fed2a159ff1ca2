#include "format/tracing/trace_guard.h"

#include <ctype.h>

#include "base/text.h"

enum { MAX_DEPTH = 400, MAX_ARGUMENTS = 128, MAX_INDEX = 1023, MAX_ELEMENT_SIZE = 8 };

#define DIGITS "0123456789"
#define WORD_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_" DIGITS

// Each take_ function steps over what it names, and returns false if that is not next.
struct parser {
	const char *next;
	struct trace_guard *guard;
	unsigned depth; // Of the library's recursion, which takes a level for each operator.
	bool in_table; // Only constants are allowed.
};

static char peek(struct parser *p)
{
	p->next += strspn(p->next, " \t");
	return *p->next;
}

static bool take(struct parser *p, const char *text)
{
	bool found = peek(p) && text_starts_with(p->next, text);
	p->next += found ? strlen(text) : 0;
	return found;
}

// Of a name or a number; 0 if none is next.
static size_t word_length(struct parser *p)
{
	return peek(p) ? strspn(p->next, WORD_CHARACTERS) : 0;
}

static bool take_word(struct parser *p, const char *word)
{
	return word_length(p) == strlen(word) && take(p, word);
}

static bool take_any_word(struct parser *p)
{
	size_t length = word_length(p);
	p->next += length;
	return length;
}

static bool take_number(struct parser *p, uint64_t most, uint64_t *value)
{
	if (!isdigit((unsigned char)peek(p)))
		return false;
	*value = strtoull(p->next, NULL, 0);
	return take_any_word(p) && *value <= most;
}

// Appends the contents of adjacent strings to `text`, which may be NULL. The library mistakes the
// end of one that has an escaped backslash.
static bool take_string(struct parser *p, struct buffer *text)
{
	if (peek(p) != '"')
		return false;
	while (take(p, "\"")) {
		const char *start = p->next;
		for (; *p->next != '"'; p->next++) {
			if (*p->next == '\\' && *++p->next == '\\')
				return false;
			if (!isascii(*p->next) || !*p->next)
				return false;
		}
		if (text)
			buffer_put(text, start, p->next - start);
		p->next++;
	}
	return true;
}

static bool take_character(struct parser *p)
{
	const char *letter = p->next + 1 + (p->next[1] == '\\');
	if (!isprint((unsigned char)*letter) || strchr("'\\", *letter) || letter[1] != '\'')
		return false;
	p->next = letter + 2;
	return true;
}

static struct guarded_field *take_field_name(struct parser *p)
{
	vector_for_each(each, &p->guard->fields)
		if (take_word(p, each->field.name))
			return each;
	return NULL;
}

// "REC->name"
static struct guarded_field *take_member(struct parser *p)
{
	bool found = (take_word(p, "REC") || take(p, "(REC)")) && take(p, "->");
	return found ? take_field_name(p) : NULL;
}

static bool faces_member(struct parser p)
{
	return take_word(&p, "REC") || take(&p, "(REC)");
}

// "(name)", after a function such as __get_str.
static struct guarded_field *take_dynamic_field(struct parser *p)
{
	struct guarded_field *found = take(p, "(") ? take_field_name(p) : NULL;
	return found && found->field.is_dynamic && take(p, ")") ? found : NULL;
}

// The same for the functions that cannot cope with a relative one.
static struct guarded_field *take_absolute_field(struct parser *p)
{
	struct guarded_field *found = take_dynamic_field(p);
	return found && !found->is_relative ? found : NULL;
}

// "unsigned long *)"
static bool take_rest_of_type(struct parser *p)
{
	struct parser ahead = *p;
	if (!word_length(p))
		return false;
	while (word_length(&ahead))
		if (faces_member(ahead) || take_word(&ahead, "sizeof") || !take_any_word(&ahead))
			return false;
	take(&ahead, "*");
	if (!take(&ahead, ")"))
		return false;
	*p = ahead;
	return true;
}

// A constant from 1 to `most`: a number, or a product of some.
static bool take_positive(struct parser *p, uint64_t most)
{
	bool enclosed = take(p, "(");
	uint64_t factor;
	do {
		if (!take_number(p, most, &factor) || !factor)
			return false;
		most /= factor;
	} while (enclosed && take(p, "*"));
	return !enclosed || take(p, ")");
}

// The library would take a / 2 / 4 for a / (2 / 4).
static bool take_divisor(struct parser *p)
{
	return take_positive(p, UINT32_MAX) && peek(p) != '*' && peek(p) != '/' && peek(p) != '%';
}

// A value that is at most TRACE_MAX_DATA in every sample that is admitted.
static bool take_length(struct parser *p)
{
	uint64_t number;
	if (faces_member(*p)) {
		struct guarded_field *found = take_member(p);
		if (!found)
			return false;
		found->is_length = true;
	} else if (take_word(p, "__get_dynamic_array_len")) {
		if (!take_absolute_field(p))
			return false;
	} else if (!take_number(p, TRACE_MAX_DATA, &number)) {
		return false;
	}
	return !take(p, "/") || take_divisor(p);
}

// "(BYTES, LENGTH"
static bool take_run_of_bytes(struct parser *p)
{
	if (!take(p, "("))
		return false;
	bool found = take_word(p, "__get_dynamic_array") ? take_dynamic_field(p) : take_member(p);
	return found && take(p, ",") && take_length(p);
}

static bool take_expression(struct parser *p);

// ", { 1, "one" }, { 2, "two" })"
static bool take_table(struct parser *p)
{
	bool whole = true;
	p->in_table = true;
	while (whole && take(p, ",") && take(p, "{"))
		whole = take_expression(p) && take(p, ",") && take_expression(p) && take(p, "}");
	p->in_table = false;
	return whole && take(p, ")");
}

static bool take_call(struct parser *p)
{
	static const char *const getters[] = { "__get_str",	      "__get_rel_str",
					       "__get_bitmask",	      "__get_rel_bitmask",
					       "__get_dynamic_array", "__get_rel_dynamic_array" };
	for (size_t i = 0; i < ARRAY_SIZE(getters); i++)
		if (take_word(p, getters[i]))
			return take_dynamic_field(p);
	if (take_word(p, "__get_dynamic_array_len"))
		return take_absolute_field(p);
	if (take_word(p, "__get_cpumask")) {
		struct guarded_field *found = take_absolute_field(p);
		if (found)
			found->is_cpu_mask = true;
		return found;
	}
	if (take_word(p, "__print_symbolic"))
		return take(p, "(") && take_expression(p) && take_table(p);
	if (take_word(p, "__print_flags"))
		return take(p, "(") && take_expression(p) && take(p, ",") && take_string(p, NULL) &&
		       take_table(p);
	if (take_word(p, "__print_hex") || take_word(p, "__print_hex_str"))
		return take_run_of_bytes(p) && take(p, ")");
	if (take_word(p, "__print_array"))
		return take_run_of_bytes(p) && take(p, ",") && take_positive(p, MAX_ELEMENT_SIZE) &&
		       take(p, ")");
	return take_word(p, "__builtin_expect") && take(p, "(") && take_expression(p) &&
	       take(p, ",") && take_number(p, 1, &(uint64_t){ 0 }) && take(p, ")");
}

static bool take_primary(struct parser *p)
{
	uint64_t index;
	if (peek(p) == '"')
		return take_string(p, NULL);
	if (peek(p) == '\'')
		return take_character(p);
	if (faces_member(*p))
		return !p->in_table && take_member(p) &&
		       (!take(p, "[") || (take_number(p, MAX_INDEX, &index) && take(p, "]")));
	struct parser ahead = *p;
	if (!take_any_word(&ahead))
		return false;
	if (take_word(p, "sizeof"))
		return false; // The library frees memory twice over it.
	return peek(&ahead) == '(' ? !p->in_table && take_call(p) : take_any_word(p);
}

static bool take_operand(struct parser *p)
{
	while (p->depth++ < MAX_DEPTH) {
		if (take(p, "!") || take(p, "~") || take(p, "-") || take(p, "+"))
			continue;
		if (faces_member(*p) || !take(p, "("))
			return take_primary(p);
		if (!take_rest_of_type(p))
			return take_expression(p) && take(p, ")");
		if (peek(p) != '(' && !word_length(p))
			return true; // It was no cast, but a constant in parentheses.
	}
	return false;
}

static bool take_operator(struct parser *p)
{
	static const char *const operators[] = { "&&", "||", "<<", ">>", "<=", ">=", "==", "!=",
						 "&",  "|",  "^",  "<",	 ">",  "+",  "-",  "*" };
	for (size_t i = 0; i < ARRAY_SIZE(operators); i++)
		if (take(p, operators[i]))
			return true;
	return false;
}

// What follows a question mark. The library would apply an index at its end to the whole.
static bool take_branches(struct parser *p)
{
	return take_expression(p) && take(p, ":") && take_operand(p) && p->next[-1] != ']';
}

static bool take_expression(struct parser *p)
{
	unsigned depth = p->depth;
	bool whole = take_operand(p);
	while (whole) {
		if (take(p, "/") || take(p, "%"))
			whole = take_divisor(p);
		else if (!p->in_table && take(p, "?"))
			whole = take_branches(p);
		else if (take_operator(p))
			whole = take_operand(p);
		else
			break;
	}
	p->depth = depth;
	return whole;
}

// Steps over the width or the precision of a conversion.
static bool skip_amount(const char **conversion, unsigned *stars)
{
	size_t length = **conversion == '*' ? 1 : strspn(*conversion, DIGITS);
	*stars += **conversion == '*';
	*conversion += length;
	return length <= 3;
}

// Steps over what follows a percent sign, up to its letter, and takes the arguments that it needs.
static bool take_conversion(struct parser *p, const char **conversion)
{
	size_t flags = strspn(*conversion, "#-0");
	unsigned wide = 0, precise = 0;
	*conversion += flags;
	if (flags > 3 || !skip_amount(conversion, &wide))
		return false;
	if (**conversion == '.' && (++*conversion, !skip_amount(conversion, &precise)))
		return false;
	size_t modifiers = strspn(*conversion, "hlLzZ");
	*conversion += modifiers;
	char letter = **conversion;
	if (!letter || modifiers > 2 || !strchr(modifiers ? "diouxX" : "diouxXcsp", letter))
		return false;
	if (wide || precise) {
		bool only_cuts = precise && letter == 's';
		if ((wide && precise) || !take(p, ",") ||
		    !(only_cuts ? take_expression(p) : take_length(p)))
			return false;
	}
	return take(p, ",") && take_expression(p);
}

static bool take_print_format(struct parser *p)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	if (!take(p, "print fmt:") || !take_string(p, &text))
		return false;
	unsigned arguments = 0;
	for (const char *c = buffer_text(&text); *c; c++) {
		if (*c == '\\' || text_starts_with(c, "%%"))
			c++;
		else if (*c == '%' && (c++, ++arguments > MAX_ARGUMENTS || !take_conversion(p, &c)))
			return false;
	}
	while (take(p, ","))
		if (!take_expression(p))
			return false;
	return (take(p, "\n") || !*p->next) && !*p->next;
}

// "[16]", "[32 + 2]", "[sizeof(struct sockaddr_in6)]", or nothing.
static bool take_dimension(struct parser *p)
{
	if (!take(p, "["))
		return true;
	p->next += strspn(p->next, WORD_CHARACTERS " ()+-*/<");
	return take(p, "]");
}

// Kernels that clang has built say "__attribute__((btf_type_tag("user")))".
static bool take_type_tag(struct parser *p)
{
	return take(p, "((") && take_any_word(p) &&
	       (!take(p, "(") || (take_string(p, NULL) && take(p, ")"))) && take(p, "))");
}

static bool take_figure(struct parser *p, const char *label, uint32_t *value)
{
	uint64_t number = 0;
	bool found = take(p, label) && take_number(p, TRACE_MAX_DATA, &number) && take(p, ";");
	*value = number;
	return found;
}

// "char comm[16]" or "__data_loc char[] name"
static bool take_declaration(struct parser *p, struct guarded_field *out)
{
	struct tracepoint_field *field = &out->field;
	out->is_relative = take_word(p, "__rel_loc");
	field->is_dynamic = out->is_relative || take_word(p, "__data_loc");
	// The library looks only at how the type begins.
	if (take(p, "__rel_loc") || take(p, "__data_loc") || !take_any_word(p))
		return false;
	while (peek(p) != ';' && (field->is_dynamic || peek(p) != '[')) {
		size_t length = word_length(p);
		*field->name = '\0';
		if (take_word(p, "__attribute__")) {
			if (!take_type_tag(p))
				return false;
		} else if (length && length < sizeof field->name) {
			text_copy(field->name, length + 1, p->next);
			p->next += length;
		} else if (!take(p, "*") && !take(p, "[]")) {
			return false;
		}
	}
	return *field->name && take_dimension(p);
}

// "int pid;\toffset:8;\tsize:4;\tsigned:1;\n"
static bool take_field(struct parser *p)
{
	struct guarded_field *added = vector_add(&p->guard->fields);
	struct tracepoint_field *field = &added->field;
	uint32_t is_signed;
	if (!take_declaration(p, added) || !take(p, ";") ||
	    !take_figure(p, "offset:", &field->offset) || !take_figure(p, "size:", &field->size))
		return false;
	p->guard->last_offset = MAX(p->guard->last_offset, field->offset);
	return (!field->is_dynamic || field->size == 4) &&
	       (peek(p) == '\n' || take_figure(p, "signed:", &is_signed)) && take(p, "\n");
}

// They end in an empty line.
static bool take_fields(struct parser *p)
{
	while (take(p, "field:"))
		if (!take_field(p))
			return false;
	return take(p, "\n");
}

static bool take_head(struct parser *p, uint64_t id)
{
	SCOPED(memory_release) char *id_line = string_printf("\nID: %u\n", (uint16_t)id);
	return id <= UINT16_MAX && take(p, "name:") && take_any_word(p) && take(p, id_line) &&
	       take(p, "format:\n");
}

void trace_guard_init(struct trace_guard *guard, const char *format, uint64_t id)
{
	*guard = (struct trace_guard){ 0 };
	struct parser p = { .next = format, .guard = guard };
	// The fields that all tracepoints have come first, and then its own.
	if (!take_head(&p, id) || !take_fields(&p) || !take_fields(&p))
		return;
	guard->safe_size = p.next - format;
	if (take_print_format(&p)) {
		guard->safe_size = p.next - format;
		return;
	}
	vector_for_each(each, &guard->fields)
		each->is_length = each->is_cpu_mask = false;
}

void trace_guard_deinit(struct trace_guard *guard)
{
	vector_deinit(&guard->fields);
}

static bool field_fits(const struct guarded_field *guarded, struct cursor data)
{
	const struct tracepoint_field *field = &guarded->field;
	if (!guarded->is_length && !field->is_dynamic)
		return true;
	uint64_t value = tracepoint_number(data, field);
	uint64_t place = value & 0xffff, size = value >> 16; // Of a dynamic field's value.
	return field->offset + field->size <= data.left &&
	       (guarded->is_length ? value : size) <= TRACE_MAX_DATA &&
	       (!guarded->is_cpu_mask || (size && place + size <= data.left));
}

bool trace_guard_admits(const struct trace_guard *guard, struct cursor data)
{
	if (!guard->safe_size || data.left < guard->last_offset || data.left > TRACE_MAX_DATA)
		return false;
	vector_for_each(each, &guard->fields)
		if (!field_fits(each, data))
			return false;
	return true;
}
