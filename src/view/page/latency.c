#include "view/page/latency.h"

static uint8_t bin_of(uint64_t duration_ns)
{
	return 64 - __builtin_clzll(duration_ns | 1);
}

// A wait belongs to the request in which it began, as the one for work ends within the next.
static uint64_t moment_start_ns(const struct profile *profile, const struct profile_moment *moment)
{
	bool has_extent = profile->entries.items[moment->entry].reason && !moment->summed;
	return moment->time_ns - (has_extent ? MIN(moment->period, moment->time_ns) : 0);
}

static struct page_histogram *add_histogram(page_histograms *histograms,
					    const struct profile *profile)
{
	struct page_histogram *histogram = vector_add(histograms);
	histogram->bins = memory_alloc(profile->moments.count, sizeof *histogram->bins);
	return histogram;
}

static void add_requests(struct page_histogram *histogram, const struct profile *profile,
			 const struct requests *requests)
{
	histogram->median_ns = requests->usual_ns;
	histogram->longest_ns = requests->longest_ns;
	SCOPED(buckets_deinit)
	struct buckets sorted = profile_moments_by_track(profile);
	uint32_t track = 0, next = 0;
	vector_for_each(request, &requests->all) {
		uint8_t bin = bin_of(request->end_ns - request->start_ns);
		histogram->counts[bin]++;
		if (request->track != track)
			next = sorted.starts[track = request->track];
		for (; next < sorted.starts[track + 1]; next++) {
			uint64_t start_ns = moment_start_ns(
				profile, &profile->moments.items[sorted.order[next]]);
			if (start_ns >= request->end_ns)
				break;
			if (start_ns >= request->start_ns)
				histogram->bins[sorted.order[next]] = bin;
		}
	}
}

// A sample counts for the outermost call of this function, even inside another that was timed.
static void add_calls(struct page_histogram *histogram, const struct profile *profile,
		      const struct span_summary *summary)
{
	histogram->function = string_copy(summary->function->name);
	histogram->median_ns = summary->p50_ns;
	histogram->longest_ns = summary->max_ns;
	vector_for_each(bar, &summary->histogram)
		histogram->counts[bin_of(bar->from_ns)] = bar->calls;

	struct span_set own = { .switches = profile->recording->spans->switches };
	vector_for_each(call, &profile->recording->spans->calls)
		if (call->function == summary->function &&
		    !(own.outermost.count && span_call_covers(*vector_last(&own.outermost), call)))
			vector_push(&own.outermost, call);
	for (size_t i = 0; i < profile->moments.count; i++) {
		const struct profile_moment *moment = &profile->moments.items[i];
		const struct profile_thread *thread =
			&profile->threads.items[profile->entries.items[moment->entry].thread];
		const struct span_call *call =
			span_set_find(&own, thread->pid, thread->tid, moment->time_ns);
		histogram->bins[i] = call ? bin_of(call->duration_ns) : 0;
	}
	vector_deinit(&own.outermost);
}

void page_histograms_find(const struct summary *summary, page_histograms *histograms)
{
	const struct profile *profile = summary->profile;
	vector_for_each(span, &summary->spans)
		if (span->timed_calls)
			add_calls(add_histogram(histograms, profile), profile, span);
	// Requests that ran together have no durations of their own, and a client's loop has none.
	const struct answer *answer = &summary->bottleneck;
	const struct requests *requests = &answer->requests;
	if (requests->count && !requests->are_merged &&
	    (answer->subject.is_server || requests->slow_count))
		add_requests(add_histogram(histograms, profile), profile, requests);
}

void page_histograms_deinit(page_histograms *histograms)
{
	vector_for_each(histogram, histograms) {
		free(histogram->function);
		free(histogram->bins);
	}
	vector_deinit(histograms);
}
