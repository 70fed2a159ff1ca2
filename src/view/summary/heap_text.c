#include "view/summary/heap_text.h"

#include <math.h>

#include "base/short_name.h"
#include "base/units.h"
#include "format/heap.h"
#include "view/text/json.h"
#include "view/text/put.h"

enum { ROWS = 5, JSON_ROWS = 20, NAME_WIDTH = 48 };
static const double NOTABLE_ERROR_PERCENT = 10, LEAST_ROW_PERCENT = 1;

static void put_function(struct buffer *out, const struct profile *profile, uint32_t function)
{
	SCOPED(memory_release)
	char *name = short_name(function ? profile->functions.items[function].name : UNKNOWN_NAME);
	buffer_printf(out, "%.*s%s", whole_characters(name, NAME_WIDTH), name,
		      strlen(name) > NAME_WIDTH ? "..." : "");
}

static void put_site(struct buffer *out, const struct profile *profile,
		     const struct heap_site *site)
{
	put_function(out, profile, site->function);
	if (site->wrapper) {
		buffer_put_text(out, " > ");
		put_function(out, profile, site->wrapper);
	}
}

// Two standard errors, where that is much.
static void put_estimate(struct buffer *out, uint64_t bytes, double variance)
{
	double percent = 200 * sqrt(variance) / (double)MAX(bytes, 1);
	buffer_put_text(out, format_size(bytes).text);
	if (percent >= NOTABLE_ERROR_PERCENT)
		buffer_printf(out, " (give or take %.0f%%)", percent);
}

static void put_share(struct buffer *out, const struct profile *profile,
		      const struct heap_site *site, double percent)
{
	buffer_printf(out,
		      percent > 50 ? ", %.0f%% of it by " : ", spread out; the most, %.0f%%, by ",
		      percent);
	put_site(out, profile, site);
}

static void end_sentence(struct buffer *text, string_vector *out)
{
	vector_push(out, string_copy(buffer_text(text)));
	text->size = 0;
}

static void put_growth(struct buffer *out, const struct profile *profile,
		       const struct heap_growth *growth)
{
	// Who touches a new page need not be who used up the old ones.
	if (heap_is_resident(profile->recording))
		buffer_put_text(out, "Growth: what is first touched in ");
	else
		buffer_put_text(out, growth->is_kept ? "Likely leak: " : "Growth: ");
	put_site(out, profile, growth->site);
	const struct profile_process *process = &profile->processes.items[growth->process];
	if (profile->processes.count > 2 && process->comm)
		buffer_printf(out, " in %s", process->comm);
	buffer_printf(out, " only grows, by %s in %s, and %s", format_size(growth->bytes).text,
		      format_time(growth->time_ns).text,
		      growth->is_kept ? "is still held at the end" :
					"is given back only at the end");
}

void heap_sentences(const struct profile *profile, const struct heap_use *use, string_vector *out)
{
	if (!heap_find_event(profile->recording, HEAP_ALLOC))
		return;
	bool is_resident = heap_is_resident(profile->recording);
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	if (!use->total.at_peak) {
		vector_push(out, string_copy(is_resident ? "Resident memory did not grow" :
							   "No allocation was sampled"));
		return;
	}
	if (use->growth.site) {
		put_growth(&text, profile, &use->growth);
		end_sentence(&text, out);
	}
	buffer_put_text(&text, is_resident ? "Resident memory grew by " : "Peak: ");
	put_estimate(&text, use->total.at_peak, use->peak_variance);
	buffer_put_text(&text, is_resident ? " at the peak" : " held");
	put_share(&text, profile, use->sites.items,
		  percent_of(use->sites.items->at_peak, use->total.at_peak));
	if (use->judges_growth && !use->growth.site)
		buffer_put_text(&text, "; no share grows steadily");
	end_sentence(&text, out);
	if (!use->total.allocated)
		return;
	buffer_printf(&text, "%s: %s in all", is_resident ? "Faulted in" : "Allocated",
		      format_size(use->total.allocated).text);
	put_share(&text, profile, use->busiest,
		  percent_of(use->busiest->allocated, use->total.allocated));
	end_sentence(&text, out);
}

void heap_advice(const struct profile *profile, string_vector *out)
{
	const struct recording *recording = profile->recording;
	if (heap_is_resident(recording))
		vector_push(
			out,
			string_copy(
				"nothing was preloaded, so memory is charged to the code that first touched each page, which need not be the code that keeps it"));
	if (heap_find_event(recording, HEAP_ALLOC) && health_lost_samples(&recording->health))
		vector_push(
			out,
			string_copy(
				"as samples were lost, some blocks are missing and others seem to be still held; sample less, as with --heap=4M, or add --lossless"));
}

// The first rows, and the site that allocates most wherever it stands.
static bool is_shown(const struct heap_use *use, const struct heap_site *site, size_t rows)
{
	return site == use->busiest || site == use->growth.site ||
	       (site < use->sites.items + rows &&
		MAX(percent_of(site->at_peak, use->total.at_peak),
		    percent_of(site->allocated, use->total.allocated)) >= LEAST_ROW_PERCENT);
}

static struct short_text size_or_dash(uint64_t bytes)
{
	return bytes ? format_size(bytes) : (struct short_text){ "-" };
}

void heap_put_text(struct buffer *out, const struct profile *profile, const struct heap_use *use,
		   const string_vector *sentences)
{
	vector_for_each(sentence, sentences)
		put_printable_line(out, "%s", *sentence);
	if (!use->sites.count)
		return;
	buffer_printf(out, "\n%10s %10s %10s\n", "At peak", "At end",
		      heap_is_resident(profile->recording) ? "Faulted in" : "Allocated");
	vector_for_each(site, &use->sites) {
		if (!is_shown(use, site, ROWS))
			continue;
		SCOPED(buffer_deinit) struct buffer name = { 0 };
		put_site(&name, profile, site);
		put_printable_line(out, "%10s %10s %10s  %s", size_or_dash(site->at_peak).text,
				   size_or_dash(site->kept).text,
				   size_or_dash(site->allocated).text, buffer_text(&name));
	}
	buffer_put_u8(out, '\n');
}

static void put_figures(struct buffer *out, const struct heap_site *site)
{
	json_u64(out, "peak_bytes", site->at_peak);
	json_u64(out, "live_bytes", site->kept);
	json_u64(out, "allocated_bytes", site->allocated);
}

void heap_put_json(struct buffer *out, const struct profile *profile, const struct heap_use *use,
		   const string_vector *sentences)
{
	if (!heap_find_event(profile->recording, HEAP_ALLOC))
		return;
	const struct profile_function *functions = profile->functions.items;
	json_open(out, "heap", '{');
	json_string(out, "method", heap_is_resident(profile->recording) ? "resident" : "preload");
	json_open(out, "answer", '[');
	vector_for_each(sentence, sentences)
		json_string(out, NULL, *sentence);
	json_close(out, ']');
	put_figures(out, &use->total);
	json_open(out, "functions", '[');
	vector_for_each(site, &use->sites) {
		if (!is_shown(use, site, JSON_ROWS))
			continue;
		json_open(out, NULL, '{');
		json_string(out, "name", functions[site->function].name);
		json_string(out, "through", functions[site->wrapper].name);
		put_figures(out, site);
		json_bool(out, "only_grows", site == use->growth.site);
		json_close(out, '}');
	}
	json_close(out, ']');
	json_close(out, '}');
}
