#include "profile/filter.h"

#include <ctype.h>

#include "base/text.h"
#include "base/units.h"
#include "format/spans.h"

struct time_range {
	uint64_t first_ns, last_ns;
};

struct filter {
	const struct filter_settings *settings;
	VECTOR(struct time_range) ranges; // In order of their starts.
	uint32_t labels; // A bit for each that has allowed values.
	string_vector allowed[LABEL_COUNT];
};

// "12.5" in seconds, to the nanosecond. An empty text leaves *time_ns alone.
static bool take_seconds(const char **text, uint64_t *time_ns)
{
	if (!**text || **text == ',')
		return true;
	char *next;
	uint64_t seconds = strtoull(*text, &next, 10);
	if (!isdigit((unsigned char)**text) || __builtin_mul_overflow(seconds, NS_PER_S, time_ns))
		return false;
	if (*next == '.')
		next++;
	for (uint64_t scale = NS_PER_S / 10; isdigit((unsigned char)*next); scale /= 10)
		*time_ns += scale * (uint64_t)(*next++ - '0');
	*text = next;
	return true;
}

static bool parse_seconds(const char *text, struct time_range *range)
{
	*range = (struct time_range){ 0, UINT64_MAX };
	if (!take_seconds(&text, &range->first_ns))
		return false;
	if (*text == ',') {
		text++;
		if (!take_seconds(&text, &range->last_ns))
			return false;
	}
	return !*text && range->first_ns <= range->last_ns;
}

static bool take_percent(const char **text, double *fraction)
{
	char *end;
	*fraction = strtod(*text, &end) / 100;
	if (end == *text || *end != '%')
		return false;
	*text = end + 1;
	return *fraction >= 0 && *fraction <= 1;
}

// "10%/2" is the second tenth, "10%" the first, and "20%-30%" the third.
static bool parse_slice(const char *text, const struct recording *recording,
			struct time_range *range)
{
	double from = 0, to;
	if (!take_percent(&text, &to))
		return false;
	if (*text == '-') {
		from = to;
		text++;
		if (!take_percent(&text, &to))
			return false;
	} else if (*text == '/') {
		char *end;
		double number = (double)strtoul(text + 1, &end, 10);
		from = to * (number - 1);
		to *= number;
		text = end;
	}
	if (*text || from < 0 || from > to || to > 1 + 1e-9)
		return false;
	double span = (double)(recording->last_sample_ns - recording->first_sample_ns);
	range->first_ns = recording->first_sample_ns + (uint64_t)(span * from + 0.5);
	// Neighbouring slices must not share an instant.
	range->last_ns = to >= 1 ? recording->last_sample_ns :
				   recording->first_sample_ns + (uint64_t)(span * to + 0.5) - 1;
	return true;
}

static int compare_ranges(const void *left, const void *right)
{
	const struct time_range *a = left, *b = right;
	return COMPARE(a->first_ns, b->first_ns);
}

static struct error *parse_ranges(struct filter *filter, const char *text,
				  const struct recording *recording)
{
	bool slices = strchr(text, '%');
	if (slices && !recording->last_sample_ns)
		return error_hint(error_create(0, "--time: this recording does not say when its "
						  "samples begin and end"),
				  "give seconds as 'script' prints them: --time START,STOP");
	SCOPED(string_vector_deinit) string_vector pieces = { 0 };
	text_split(text, slices ? ',' : ' ', &pieces);
	vector_for_each(piece, &pieces) {
		struct time_range *range = vector_add(&filter->ranges);
		if (slices ? !parse_slice(*piece, recording, range) : !parse_seconds(*piece, range))
			return error_hint(error_create(0, "--time: '%s' is not a range", *piece),
					  "give START,STOP in seconds, or a slice such as "
					  "10%%/2 or 0%%-10%%");
	}
	vector_sort(&filter->ranges, compare_ranges);
	return NULL;
}

static void allow_label(struct filter *filter, enum label label, char *value)
{
	filter->labels |= 1 << label;
	vector_push(&filter->allowed[label], value);
}

static struct error *parse_label(struct filter *filter, const char *text)
{
	SCOPED(buffer_deinit) struct buffer names = { 0 };
	for (enum label label = 0; label < LABEL_COUNT; label++) {
		const char *name = label_specs[label].name;
		if (!label_specs[label].export_name)
			continue;
		if (text_starts_with(text, name) && text[strlen(name)] == '=') {
			allow_label(filter, label, string_copy(text + strlen(name) + 1));
			return NULL;
		}
		buffer_printf(&names, "%s%s", names.size ? ", " : "", name);
	}
	return error_hint(error_create(0, "--label: '%s' is not LABEL=VALUE", text),
			  "the labels are %s", buffer_text(&names));
}

struct error *filter_create(const struct filter_settings *settings,
			    const struct recording *recording, struct filter **out)
{
	SCOPED(filter_release) struct filter *filter = NEW(struct filter);
	filter->settings = settings;
	struct error *err = settings->time ? parse_ranges(filter, settings->time, recording) : NULL;
	vector_for_each(cpu, &settings->cpus)
		allow_label(filter, LABEL_CPU, string_printf("%u", *cpu));
	vector_for_each(text, &settings->labels)
		err = err ?: parse_label(filter, *text);
	if (!err)
		*out = TAKE(filter);
	return err;
}

void filter_destroy(struct filter *filter)
{
	if (!filter)
		return;
	vector_deinit(&filter->ranges);
	for (enum label label = 0; label < LABEL_COUNT; label++)
		string_vector_deinit(&filter->allowed[label]);
	free(filter);
}

static bool allows_number(const u32_vector *allowed, int32_t number)
{
	vector_for_each(each, allowed)
		if (*each == (uint32_t)number)
			return true;
	return !allowed->count;
}

// `name` may be NULL.
static bool allows_name(const string_vector *allowed, const char *name)
{
	vector_for_each(each, allowed)
		if (name && text_equal(*each, name))
			return true;
	return !allowed->count;
}

bool filter_allows_code(const struct filter_settings *settings, const char *binary_name,
			const char *binary_path, const char *function)
{
	return allows_name(&settings->symbols, function) &&
	       (allows_name(&settings->dsos, binary_name ?: UNKNOWN_NAME) ||
		allows_name(&settings->dsos, binary_path));
}

static bool allows_labels(const struct filter *filter, const struct sample *sample)
{
	uint64_t slower_than_ns = filter->settings->slower_than_ns;
	if (slower_than_ns && (!sample->span || sample->span->duration_ns <= slower_than_ns))
		return false;
	if (!filter->labels)
		return true;
	SCOPED(buffer_deinit) struct buffer scratch = { 0 };
	const struct label_source source = { sample, NULL, &scratch };
	struct label_value value;
	for (enum label label = 0; label < LABEL_COUNT; label++)
		if (filter->labels >> label & 1 &&
		    !allows_name(&filter->allowed[label],
				 label_read(label, &source, &value) ?
					 label_value_text(&value, &scratch) :
					 label_specs[label].absent))
			return false;
	return true;
}

bool filter_in_range(const struct filter *filter, const struct sample *sample)
{
	uint64_t time_ns = sample->fields->time_ns;
	bool inside = !filter->ranges.count || !time_ns;
	vector_for_each(range, &filter->ranges)
		inside |= time_ns >= range->first_ns && time_ns <= range->last_ns;
	return inside && allows_labels(filter, sample);
}

struct sample_extent sample_extent(const struct sample *sample)
{
	const struct wait_fields *wait = &sample->fields->wait;
	uint64_t time_ns = sample->fields->time_ns, period = sample->period;
	struct sample_extent extent = { time_ns, time_ns, period };
	if (!event_is_wait(sample->event))
		return extent;
	extent.runqueue_ns = wait->reason == WAIT_CPU ? period : MIN(wait->runqueue_ns, period);
	if (!wait->summed && period < time_ns)
		extent.start_ns -= period;
	return extent;
}

bool filter_clip(const struct filter *filter, const struct sample *sample,
		 struct sample_extent *extent)
{
	if (!filter->ranges.count || extent->start_ns == extent->end_ns)
		return filter_in_range(filter, sample);
	// A thread is first blocked, and then on the run queue.
	uint64_t woken_ns = extent->end_ns - extent->runqueue_ns;
	struct sample_extent inside = { .end_ns = extent->start_ns };
	vector_for_each(range, &filter->ranges) {
		uint64_t from_ns = MAX(range->first_ns, inside.end_ns);
		uint64_t to_ns = MIN(range->last_ns, extent->end_ns);
		if (from_ns >= to_ns)
			continue;
		inside.start_ns = inside.start_ns ?: from_ns;
		inside.end_ns = to_ns;
		inside.period += to_ns - from_ns;
		inside.runqueue_ns += to_ns - MIN(MAX(from_ns, woken_ns), to_ns);
	}
	*extent = inside;
	return inside.period && allows_labels(filter, sample);
}

bool filter_matches(const struct filter *filter, const struct sample *sample)
{
	const struct filter_settings *settings = filter->settings;
	if (!allows_number(&settings->pids, sample->task.pid) ||
	    !allows_number(&settings->tids, sample->task.tid) ||
	    !allows_name(&settings->comms, sample->task.comm))
		return false;
	if (!settings->dsos.count && !settings->symbols.count)
		return true;
	struct binary *binary = sample->leaf.binary;
	const struct symbol *symbol = settings->symbols.count ? frame_symbol(&sample->leaf) : NULL;
	return filter_allows_code(settings, binary ? binary_name(binary) : NULL,
				  binary ? binary_desc(binary)->path : NULL,
				  symbol ? binary_symbol_name(binary, symbol) : NULL);
}
