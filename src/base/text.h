// Small jobs on strings, and text files as people save them.
#pragma once

#include "base/buffer.h"

static inline bool text_equal(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix);
const char *text_basename(const char *path);
// Copies as much as fits, and always ends it.
void text_copy(char *out, size_t size, const char *text);
// Appends the pieces between separators, without the space around them; empty ones are dropped.
void text_split(const char *text, char separator, string_vector *pieces);
// Appends a word as a shell would take it, after a space unless it is the first.
void text_put_shell_word(struct buffer *out, const char *word);

// Finds the likeliest correction for a misspelt word: zero it, set `word`, offer each candidate.
struct spelling {
	const char *word;
	const char *best; // NULL while nothing is close. It points at the candidate.
	size_t distance;
};
void spelling_offer(struct spelling *spelling, const char *candidate);

// Walks a text in place. It takes LF, CRLF or CR, steps over a byte-order mark and blank lines, and
// trims each line.
struct lines {
	char *next, *end;
	size_t number; // Of the line last returned, from 1.
};
struct lines lines_make(struct buffer *text); // UTF-16 with a byte-order mark is converted first.
char *lines_next(struct lines *lines); // NULL at the end.

// Reads hex digits of either case, after optional blanks and "0x", and moves *text past them.
bool text_take_hex(char **text, uint64_t *value);
// Cuts off the next word that blanks delimit; NULL when there is none.
char *text_take_word(char **text);

// The length of the valid UTF-8 character at `text`, or 0 if the bytes there are not one.
size_t utf8_length(const char *text);
// Appends `text` so that a terminal shows it as text: control characters and broken UTF-8 become
// \xNN. Every name that comes from a target or a file goes through this before it is printed.
void text_put_printable(struct buffer *out, const char *text);
bool text_is_printable(const char *text); // Whether that would leave it as it is.
