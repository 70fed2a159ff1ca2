// Command-line options. One table per command drives parsing, --help, man pages and completions.
//
// The syntax is perf's: "-F99", "-F 99", "-ag", "--freq=99", "--freq 99", any unique prefix of a
// long name, and "--no-NAME" to turn a flag off (or "--NAME" for a flag called "no-NAME").
#pragma once

#include "base/containers/vector.h"
#include "base/error.h"

// Selects the parser, the help placeholder and the completer. The field's type is on the right.
enum arg_kind {
	ARG_FLAG, // bool
	ARG_COUNT, // int, one more for each use: -vv.
	ARG_STRING, // const char *
	ARG_PATH, // const char *
	ARG_WORDS, // string_vector: each use appends its value.
	ARG_NAMES, // string_vector: each use appends its names: "a,b,file://PATH", for a file's
		   // lines.
	ARG_NUMBERS, // u32_vector, sorted: "0,2-5".
	ARG_INT, // int
	ARG_U64, // uint64_t
	ARG_DOUBLE, // double
	ARG_SIZE, // uint64_t, in bytes.
	ARG_SECONDS, // uint64_t, in ns: a time with its unit, or bare seconds.
	ARG_MILLISECONDS, // uint64_t, in ns: a time with its unit, or bare milliseconds.
	ARG_CUSTOM, // Whatever `parse` makes of it. It takes a value if it has a placeholder.
	// A perf flag that only tunes what dwell does by itself. `help` says why it is not needed.
	// It takes a value if it has a placeholder.
	ARG_IGNORED,
	ARG_REFUSED, // A perf flag that is not built. `help` says what serves instead.
	ARG_TABLE, // Includes `table`, whose offsets count from this one. Earlier rows win.
};

struct option_spec {
	char letter; // Or 0.
	const char *name; // Or NULL.
	enum arg_kind kind;
	size_t offset; // Of its field in the command's arguments.
	const char *help;
	const char *placeholder; // Overrides the kind's: "EVENT".
	// Makes the value optional, and stands in for it. A value must then be attached ("-z3",
	// "--name=3"), or with `detached` be a next word that does not start with a dash.
	const char *implied;
	bool detached;
	struct error *(*parse)(void *field, const char *value); // `value` is NULL if it takes none.
	const struct option_spec *table;
};

// The words that are left after parsing. They end in NULL, so they can be executed.
struct operands {
	char **words;
	int count;
	bool wants_help; // --help, or -h where no option has that letter.
};

// Parses words[0..count), which it reorders; `words[count]` must be NULL. With `stop_at_operand`
// all from the first operand on is left alone, as a command to run has its own options.
struct error *options_parse(const struct option_spec *table, void *args, char **words, int count,
			    bool stop_at_operand, struct operands *rest);
// Frees the vectors that parsing filled. Fields of kind ARG_CUSTOM are the command's own.
void options_deinit(const struct option_spec *table, void *args);

// All rows, with included tables spliced in, offsets adjusted, and shadowed names taken out.
typedef VECTOR(struct option_spec) option_vector;
void options_flatten(const struct option_spec *table, option_vector *out);
// What stands for the value in help; NULL if the option takes none.
const char *option_placeholder(const struct option_spec *option);
