#include "base/text.h"

#include <ctype.h>
#include <iconv.h>

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);
	return length >= tail && text_equal(text + length - tail, suffix);
}

const char *text_basename(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

void text_copy(char *out, size_t size, const char *text)
{
	size_t length = strnlen(text, size - 1);
	memmove(out, text, length);
	out[length] = '\0';
}

void text_split(const char *text, char separator, string_vector *pieces)
{
	while (*text) {
		const char *stop = strchrnul(text, separator), *end = stop;
		while (text < end && isspace((unsigned char)*text))
			text++;
		while (end > text && isspace((unsigned char)end[-1]))
			end--;
		if (end > text)
			vector_push(pieces, string_copy_n(text, end - text));
		text = *stop ? stop + 1 : stop;
	}
}

void text_put_shell_word(struct buffer *out, const char *word)
{
	bool plain = *word;
	for (const char *c = word; *c; c++)
		plain &= isalnum((unsigned char)*c) || strchr("%+,-./:=@_", *c);
	buffer_put_text(out, out->size ? " " : "");
	if (plain) {
		buffer_put_text(out, word);
		return;
	}
	buffer_put_u8(out, '\'');
	for (; *word; word++)
		buffer_put(out, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
	buffer_put_u8(out, '\'');
}

// Insertions, deletions and replacements, ignoring case.
static size_t edit_distance(const char *a, const char *b)
{
	size_t length = strlen(b);
	SCOPED(memory_release) size_t *row = memory_alloc(length + 1, sizeof *row);
	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;
		for (size_t j = 1; j <= length; j++) {
			bool differs =
				tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]);
			size_t replaced = diagonal + differs;
			diagonal = row[j];
			row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

void spelling_offer(struct spelling *spelling, const char *candidate)
{
	size_t distance = edit_distance(spelling->word, candidate);
	bool close = distance <= MAX(2, strlen(spelling->word) / 3);
	if (close && (!spelling->best || distance < spelling->distance)) {
		spelling->best = candidate;
		spelling->distance = distance;
	}
}

static void convert_utf16(struct buffer *text)
{
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	if ((intptr_t)converter == -1)
		return;
	struct buffer converted = { 0 };
	size_t in_left = text->size, out_left = text->size * 2;
	char *in = (char *)text->bytes, *out = buffer_extend(&converted, out_left);
	iconv(converter, &in, &in_left, &out, &out_left); // What precedes a bad character is kept.
	iconv_close(converter);
	converted.size -= out_left;
	buffer_deinit(text);
	*text = converted;
}

struct lines lines_make(struct buffer *text)
{
	if (text_starts_with(buffer_text(text), "\xff\xfe") ||
	    text_starts_with(buffer_text(text), "\xfe\xff"))
		convert_utf16(text);
	char *start = buffer_text(text);
	return (struct lines){ start + (text_starts_with(start, "\xef\xbb\xbf") ? 3 : 0),
			       start + text->size, 0 };
}

char *lines_next(struct lines *lines)
{
	while (lines->next < lines->end) {
		char *line = lines->next, *end = line + strcspn(line, "\r\n");
		lines->next = end + 1 + (end[0] == '\r' && end[1] == '\n');
		lines->number++;
		while (end > line && is_blank(end[-1]))
			end--;
		*end = '\0';
		while (is_blank(*line))
			line++;
		if (*line)
			return line;
	}
	return NULL;
}

bool text_take_hex(char **text, uint64_t *value)
{
	char *next = *text;
	while (is_blank(*next))
		next++;
	if (next[0] == '0' && (next[1] | 0x20) == 'x')
		next += 2;
	const char *first = next;
	uint64_t sum = 0;
	for (; isxdigit((unsigned char)*next); next++) {
		if (sum >> 60)
			return false;
		sum = sum << 4 | ((*next & 0xf) + (*next > '9' ? 9 : 0));
	}
	if (next == first)
		return false;
	*text = next;
	*value = sum;
	return true;
}

char *text_take_word(char **text)
{
	char *word = *text;
	while (is_blank(*word))
		word++;
	char *end = word + strcspn(word, " \t");
	*text = *end ? end + 1 : end;
	*end = '\0';
	return *word ? word : NULL;
}

size_t utf8_length(const char *text)
{
	const uint8_t *bytes = (const uint8_t *)text;
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
		return 0;
	size_t length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
	uint32_t code = bytes[0] & (0x7f >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	static const uint32_t smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	bool surrogate = code >= 0xd800 && code <= 0xdfff;
	return code < smallest[length] || code > 0x10ffff || surrogate ? 0 : length;
}

// The length of the run at `text` that is safe to print.
static size_t printable_prefix(const char *text)
{
	const uint8_t *next = (const uint8_t *)text;
	for (;;) {
		while (*next >= ' ' && *next < 0x7f)
			next++;
		size_t length = utf8_length((const char *)next);
		bool is_c1_control = next[0] == 0xc2 && next[1] < 0xa0;
		if (length < 2 || is_c1_control)
			return next - (const uint8_t *)text;
		next += length;
	}
}

bool text_is_printable(const char *text)
{
	return !text[printable_prefix(text)];
}

void text_put_printable(struct buffer *out, const char *text)
{
	while (*text) {
		size_t length = printable_prefix(text);
		buffer_put(out, text, length);
		text += length;
		if (*text)
			buffer_printf(out, "\\x%02x", (uint8_t)*text++);
	}
}
