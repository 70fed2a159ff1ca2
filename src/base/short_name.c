#include "base/short_name.h"

#include <ctype.h>

#include "base/text.h"

enum { LONG_NAME = 36 }; // A longer one loses its outer namespaces.

static bool is_word_letter(char letter)
{
	return isalnum((unsigned char)letter) || letter == '_';
}

// The length of a C++ operator's name at `at`, whose brackets do not pair up; or 0.
static size_t operator_length(const char *name, const char *at)
{
	static const char *const signs[] = { "()", "[]", "<=>", "<<=", ">>=", "->*", "<<",
					     ">>", "<=", ">=",	"->",  "<",   ">" };
	const size_t word = strlen("operator");
	if (!text_starts_with(at, "operator") || (at > name && is_word_letter(at[-1])))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (text_starts_with(at + word, signs[i]))
			return word + strlen(signs[i]);
	return 0;
}

// What follows the bracket that closes the one at `at`; the end of the text if none does.
static const char *skip_group(const char *at)
{
	const char *start = at;
	for (int depth = 0; *at;) {
		size_t whole = text_starts_with(at, "->") ? 2 : operator_length(start, at);
		if (!whole)
			depth += !!strchr("<([", *at) - !!strchr(">)]", *at);
		at += MAX(whole, 1);
		if (!depth)
			break;
	}
	return at;
}

// A "<" after a name opens arguments. Others belong to Rust's "<T as Trait>" or Python's
// "<module>".
static bool opens_arguments(const char *name, const char *at)
{
	if (*at != '<' || at == name)
		return false;
	if (at[-1] == ' ') // As in "operator<< <char>", and unlike Ruby's "block in <main>".
		return at - 1 > name && at[-2] == '<';
	return is_word_letter(at[-1]) || strchr(")]", at[-1]) ||
	       (at[-1] == ':' && !text_starts_with(at, "<impl "));
}

void name_fold_templates(struct buffer *out, const char *name)
{
	for (const char *at = name; *at;) {
		if (opens_arguments(name, at)) {
			buffer_put_text(out, "<>");
			at = skip_group(at);
			continue;
		}
		size_t length = MAX(operator_length(name, at), 1);
		buffer_put(out, at, length);
		at += length;
	}
}

static void drop_ending(struct buffer *text, const char *ending)
{
	if (text_ends_with(buffer_text(text), ending))
		text->size -= strlen(ending);
}

// Of Rust's "<Type as Trait>" and "<impl Trait for Type>", the type is what a user looks for.
static const char *implementing_type(char *inside)
{
	char *as = strstr(inside, " as "), *for_type = strstr(inside, " for ");
	if (as)
		*as = '\0';
	const char *type = for_type ? for_type + strlen(" for ") : inside;
	const char *space = strrchr(type, ' ');
	return space ? space + 1 : type + strspn(type, "&*");
}

// Leaves out what stands in brackets, but for Go's "(*Type)" and the likes of "<module>".
static void put_without_groups(struct buffer *out, const char *name)
{
	for (const char *at = name; *at;) {
		size_t length = operator_length(name, at);
		if (length || !strchr("<([", *at)) {
			buffer_put(out, at, MAX(length, 1));
			at += MAX(length, 1);
			continue;
		}
		const char *end = skip_group(at);
		bool is_scope = text_starts_with(end, "::");
		if (*at == '<' && is_scope && !opens_arguments(name, at)) {
			SCOPED(memory_release) char *inside = string_copy_n(at + 1, end - at - 2);
			SCOPED(buffer_deinit) struct buffer folded = { 0 };
			name_fold_templates(&folded, inside);
			for (const char *type = implementing_type(buffer_text(&folded)); *type;
			     type++)
				if (!strchr("<>", *type))
					buffer_put_u8(out, *type);
		} else if (text_starts_with(at, "(anonymous namespace)::")) {
			end += strlen("::");
		} else if (at == name || at[-1] == '.' ||
			   (*at == '<' && !opens_arguments(name, at))) {
			size_t kept = strcspn(at + 1, "[") + 1; // Up to Go's type arguments.
			buffer_put(out, at, MIN(kept, (size_t)(end - at)));
			if (kept < (size_t)(end - at))
				buffer_put_u8(out, end[-1]);
		} else {
			drop_ending(out, " ");
			drop_ending(out, "::");
			end += text_starts_with(end, " const") ? strlen(" const") : 0;
		}
		at = end;
	}
}

// Compilers mark the pieces and copies of a function, and linkers its version.
static void cut_suffixes(char *name)
{
	static const char *const marks[] = { ".part.",	   ".isra.",	  ".constprop.", ".llvm.",
					     ".lto_priv.", ".__uniq.",	  "._omp_fn.",	 ".cold",
					     ".abi0",	   ".localalias", "@@",		 "@GLIBC" };
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		char *mark = strstr(name, marks[i]);
		bool goes_on = mark && islower((unsigned char)marks[i][strlen(marks[i]) - 1]) &&
			       is_word_letter(mark[strlen(marks[i])]);
		if (mark && mark > name && !goes_on)
			*mark = '\0';
	}
}

// "{lambda#2}::operator()", "{{closure}}" and "{closure#0}" become "{lambda}" or "{closure}".
static void tidy_closure(struct buffer *text)
{
	char *name = buffer_text(text), *brace = strchr(name, '{');
	const char *word = !brace		     ? NULL :
			   strstr(brace, "{lambda")  ? "{lambda}" :
			   strstr(brace, "{closure") ? "{closure}" :
						       NULL;
	if (!word)
		return;
	text->size = brace - name;
	buffer_put_text(text, word);
}

// Steps over Go's import path, a JVM's package, and as many namespaces as make a name too long.
static const char *skip_packages(const char *name)
{
	if (strstr(name, "::")) {
		for (const char *next; strlen(name) > LONG_NAME && (next = strstr(name, "::")) &&
				       strstr(next + 2, "::");)
			name = next + 2;
		return name;
	}
	if (strpbrk(name, " +")) // A file's path follows, or it is an offset in a binary.
		return name;
	name = text_basename(name);
	size_t packages = 0;
	const char *class = name;
	for (const char *dot; islower((unsigned char)*class) && (dot = strchr(class, '.'));
	     packages++)
		class = dot + 1;
	return packages > 1 && isupper((unsigned char)*class) && strchr(class, '.') ? class : name;
}

char *short_name(const char *name)
{
	// CPython's perf maps have "py::function:/path/file.py".
	if (text_starts_with(name, "py::"))
		return string_copy_n(name + strlen("py::"), strcspn(name + strlen("py::"), ":"));
	// A JVM's have the type of the result first.
	const char *space = strchr(name, ' ');
	if (space && text_ends_with(name, ")") && !strstr(name, "::") &&
	    !memchr(name, '(', space - name) && is_word_letter(space[1]))
		name = space + 1;
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	put_without_groups(&text, name);
	tidy_closure(&text);
	char *bare = buffer_text(&text);
	cut_suffixes(bare);
	const char *kept = skip_packages(bare);
	return string_copy(*kept ? kept : name);
}
