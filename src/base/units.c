#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <strings.h>

#include "base/text.h"

enum { MAX_LIST_LENGTH = 1 << 22 }; // The kernel's limit on pids.

struct unit {
	const char *name;
	uint64_t scale;
};

struct error *parse_u64(const char *text, uint64_t *out)
{
	char *end;
	errno = 0;
	uint64_t value = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
	if (!isdigit((unsigned char)*text) || *end)
		return error_hint(error_create(0, "'%s' is not a whole number", text),
				  "give one such as 100");
	if (errno)
		return error_create(0, "%s is too large", text);
	*out = value;
	return NULL;
}

struct error *parse_int(const char *text, int *out)
{
	bool negative = text[0] == '-' && isdigit((unsigned char)text[1]);
	uint64_t value = 0;
	struct error *err = parse_u64(text + negative, &value);
	if (err)
		return err;
	if (value > INT_MAX)
		return error_create(0, "%s is too large", text);
	*out = negative ? -(int)value : (int)value;
	return NULL;
}

struct error *parse_double(const char *text, double *out)
{
	char *end;
	double value = strtod(text, &end);
	if (end == text || *end || !isfinite(value))
		return error_hint(error_create(0, "'%s' is not a number", text),
				  "give one such as 0.5");
	*out = value;
	return NULL;
}

static bool parse_scaled(const char *text, const struct unit *units, uint64_t *out)
{
	char *end;
	long double value = strtold(text, &end);
	if (end == text || !(isdigit((unsigned char)*text) || *text == '.'))
		return false;
	end += *end == ' ';
	while (units->name && strcasecmp(units->name, end) != 0)
		units++;
	value = value * (long double)units->scale + 0.5L;
	if (!units->name || value >= (long double)UINT64_MAX)
		return false;
	*out = (uint64_t)value;
	return true;
}

struct error *parse_size(const char *text, uint64_t *bytes)
{
	enum { K = 1 << 10, M = 1 << 20, G = 1 << 30 };
	static const struct unit units[] = {
		{ "", 1 },   { "B", 1 },   { "K", K }, { "KB", K }, { "KiB", K }, { "M", M },
		{ "MB", M }, { "MiB", M }, { "G", G }, { "GB", G }, { "GiB", G }, { 0 },
	};
	if (parse_scaled(text, units, bytes))
		return NULL;
	return error_hint(error_create(0, "'%s' is not a size", text),
			  "give one such as 512K, 16M or 1G");
}

struct error *parse_time(const char *text, uint64_t bare_ns, uint64_t *time_ns)
{
	const struct unit units[] = {
		{ "", bare_ns },
		{ "ns", 1 },
		{ "us", NS_PER_US },
		{ "µs", NS_PER_US },
		{ "ms", NS_PER_MS },
		{ "s", NS_PER_S },
		{ "m", 60 * NS_PER_S },
		{ "min", 60 * NS_PER_S },
		{ "h", 3600 * NS_PER_S },
		{ "d", 86400 * NS_PER_S },
		{ 0 },
	};
	if (parse_scaled(text, units, time_ns))
		return NULL;
	return error_hint(error_create(0, "'%s' is not a time", text),
			  "give one such as 100us, 5ms or 2s");
}

static int compare_u32(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static bool add_range(const char *text, u32_vector *numbers)
{
	char *end;
	if (!isdigit((unsigned char)*text))
		return false;
	unsigned long first = strtoul(text, &end, 10), last = first;
	if (end[0] == '-' && isdigit((unsigned char)end[1]))
		last = strtoul(end + 1, &end, 10);
	if (*end || last < first || last > INT_MAX ||
	    numbers->count + (last - first) >= MAX_LIST_LENGTH)
		return false;
	for (; first <= last; first++)
		vector_push(numbers, first);
	return true;
}

struct error *parse_number_list(const char *text, u32_vector *numbers)
{
	SCOPED(string_vector_deinit) string_vector pieces = { 0 };
	text_split(text, ',', &pieces);
	bool valid = pieces.count > 0;
	vector_for_each(piece, &pieces)
		valid = valid && add_range(*piece, numbers);
	if (!valid)
		return error_hint(error_create(0, "'%s' is not a list of numbers", text),
				  "give one such as 3 or 0,2-5");
	vector_sort(numbers, compare_u32);
	size_t kept = 0;
	vector_for_each(number, numbers)
		if (!kept || *number != numbers->items[kept - 1])
			numbers->items[kept++] = *number;
	numbers->count = kept;
	return NULL;
}

// Three significant digits in the largest unit that fits. `units` ascend.
static struct short_text format_scaled(uint64_t amount, const struct unit *units)
{
	while (units[1].name && amount >= units[1].scale)
		units++;
	double value = (double)amount / (double)units->scale;
	int decimals = amount % units->scale ? (value < 99.95) + (value < 9.995) : 0;
	struct short_text out;
	snprintf(out.text, sizeof out.text, "%.*f %s", decimals, value, units->name);
	return out;
}

struct short_text format_time(uint64_t time_ns)
{
	static const struct unit units[] = {
		{ "ns", 1 }, { "us", NS_PER_US }, { "ms", NS_PER_MS }, { "s", NS_PER_S }, { 0 },
	};
	return format_scaled(time_ns, units);
}

struct short_text format_size(uint64_t bytes)
{
	static const struct unit units[] = {
		{ "B", 1 }, { "KB", 1 << 10 }, { "MB", 1 << 20 }, { "GB", 1 << 30 }, { 0 },
	};
	return format_scaled(bytes, units);
}

struct short_text format_count(uint64_t count)
{
	char digits[24];
	int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
	struct short_text out = { 0 };
	char *next = out.text;
	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*next++ = ',';
		*next++ = digits[i];
	}
	return out;
}
