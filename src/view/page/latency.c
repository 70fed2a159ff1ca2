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

static void add_requests(struct page_latency *latency, const struct profile *profile,
			 const struct requests *requests)
{
	SCOPED(track_moments_deinit)
	struct track_moments sorted = profile_moments_by_track(profile);
	uint32_t track = 0, next = 0;
	vector_for_each(request, &requests->all) {
		uint8_t bin = bin_of(request->end_ns - request->start_ns);
		latency->counts[bin]++;
		if (request->track != track)
			next = sorted.starts[track = request->track];
		for (; next < sorted.starts[track + 1]; next++) {
			uint64_t start_ns = moment_start_ns(
				profile, &profile->moments.items[sorted.order[next]]);
			if (start_ns >= request->end_ns)
				break;
			if (start_ns >= request->start_ns)
				latency->bins[sorted.order[next]] = bin;
		}
	}
}

void page_latency_init(struct page_latency *latency, const struct profile *profile,
		       const struct answer *answer)
{
	// Requests that ran together have no durations of their own, and a client's loop has none.
	const struct requests *requests = &answer->requests;
	if (!requests->count || requests->are_merged ||
	    !(answer->subject.is_server || requests->slow_count))
		return;
	latency->bins = memory_alloc(profile->moments.count, sizeof *latency->bins);
	add_requests(latency, profile, requests);
}
