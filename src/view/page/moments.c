#include "view/page/moments.h"

#include <math.h>

#include "base/units.h"
#include "view/page/column.h"

enum {
	TICKS_LOG2 = 22, // Four million ticks: enough to zoom in a thousandfold.
	UNITS_PER_SAMPLE = 16,
};

struct event_scale {
	uint64_t unit; // The period that a size of 1 stands for.
	uint64_t least; // Lighter samples pass their period on to the thread's next one.
	uint64_t carried;
};

struct moment_row {
	uint32_t track, row;
	uint32_t ticks; // Since the track's previous moment.
	bool summed;
	uint32_t source; // Its position in the profile.
	uint64_t size;
};

typedef VECTOR(struct event_scale) event_scales;
typedef VECTOR(struct moment_row) moment_rows;

uint64_t page_tick_ns(const struct profile *profile)
{
	return MAX(profile->end_ns >> TICKS_LOG2, NS_PER_US);
}

// Waits differ a millionfold, so what is typical is their geometric mean.
static void choose_scales(const struct profile *profile, unsigned thinning, event_scales *scales)
{
	SCOPED(memory_release) double *logs = memory_alloc(profile->events.count, sizeof *logs);
	vector_for_each(entry, &profile->entries)
		logs[entry->event] += (double)entry->count *
				      log(MAX((double)entry->period / (double)entry->count, 1));
	for (size_t i = 0; i < profile->events.count; i++) {
		const struct profile_event *event = &profile->events.items[i];
		double typical = MIN(round(exp(logs[i] / (double)event->count)), 0x1p40);
		struct event_scale *scale = vector_add(scales);
		scale->unit = MAX((uint64_t)typical / UNITS_PER_SAMPLE, 1);
		if (event->role == EVENT_WAITING)
			scale->unit = MIN(scale->unit, page_tick_ns(profile));
		scale->least = thinning > 1 ? (uint64_t)typical * thinning : scale->unit;
	}
}

static void list_track(const struct page_stacks *stacks, const struct buckets *sorted,
		       uint32_t track, event_scales *scales, moment_rows *rows)
{
	const struct profile *profile = stacks->profile;
	uint64_t tick_ns = page_tick_ns(profile), last_tick = 0;
	for (uint32_t i = sorted->starts[track]; i < sorted->starts[track + 1]; i++) {
		const struct profile_moment *moment = &profile->moments.items[sorted->order[i]];
		struct event_scale *scale =
			&scales->items[profile->entries.items[moment->entry].event];
		scale->carried += moment->period;
		if (scale->carried < scale->least)
			continue;
		uint64_t tick = MAX((moment->time_ns + tick_ns / 2) / tick_ns, last_tick);
		vector_push(rows, (struct moment_row){
					  .track = track,
					  .row = stacks->rows[moment->entry],
					  .ticks = tick - last_tick,
					  .summed = moment->summed || moment->period < scale->least,
					  .source = sorted->order[i],
					  .size = scale->carried / scale->unit,
				  });
		scale->carried %= scale->unit;
		last_tick = tick;
	}
}

// What a thread has left over passes to the next, so that brief threads keep their share on
// average.
void page_moments_put(struct buffer *out, const struct page_stacks *stacks,
		      const page_histograms *histograms, unsigned thinning)
{
	const struct profile *profile = stacks->profile;
	SCOPED(vector_release) event_scales scales = { 0 };
	choose_scales(profile, thinning, &scales);
	SCOPED(buckets_deinit)
	struct buckets sorted = profile_moments_by_track(profile);
	SCOPED(vector_release) moment_rows rows = { 0 };
	for (uint32_t track = 0; track < profile->tracks.count; track++)
		list_track(stacks, &sorted, track, &scales, &rows);

	put_column(out, &scales, unit);
	put_step_column(out, &rows, track);
	put_column(out, &rows, row);
	put_column(out, &rows, ticks);
	put_column(out, &rows, size);
	put_column(out, &rows, summed);
	vector_for_each(histogram, histograms) {
		buffer_put_uleb(out, rows.count);
		vector_for_each(row, &rows)
			buffer_put_uleb(out, histogram->bins[row->source]);
	}
}
