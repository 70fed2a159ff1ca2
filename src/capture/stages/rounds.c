#include "capture/stages/rounds.h"

#include "capture/stages/outbox.h"

// A busy capture drains far more often, and each round costs the sink a write.
enum { SHORTEST_ROUND_MS = 40 };
// An exiting task loses its events a little before its clock stops, and a late reading differs too.
enum { UNFOLLOWED_SLACK_MS = 20, UNFOLLOWED_SLACK_DIVISOR = 4 };

struct rounds {
	struct stage stage;
	const struct health_sources *sources;
	struct capture_health *health;
	struct outbox outbox;
	uint64_t next_round_ns;
	uint64_t own_losses; // Those that no record of the kernel's tells of.
};

void health_sources_read(const struct health_sources *sources, struct capture_health *health)
{
	struct supervisor_totals totals = supervisor_totals(sources->supervisor);
	const struct feed_totals *told = feed_totals(sources->feed);
	struct dropped dropped = readers_dropped(sources->readers);
	// The kernel tells of a loss only with the next record that fits, so its count is asked
	// too. That includes a clock's missed ticks, which are no loss: the next sample has their
	// weight.
	uint64_t counted = dropped.ring_was_full ? totals.events.lost_samples : 0;
	health->lost_samples =
		MAX(told->lost_samples, counted) + totals.tracer.lost_samples + dropped.samples;
	health->lost_side_records = MAX(told->lost_side_records, totals.events.lost_side_records) +
				    totals.tracer.lost_side_records + dropped.side_records;
	health->throttled_ns = told->throttled_ns;
	health->thinned_samples = totals.tracer.thinned_samples;
	uint64_t followed_ns = totals.events.cpu_ns ?: totals.tracer.cpu_ns;
	health->cpu_counted_ns = MAX(followed_ns, totals.metered_cpu_ns);
	if (totals.metered_cpu_ns >
	    followed_ns + followed_ns / UNFOLLOWED_SLACK_DIVISOR + UNFOLLOWED_SLACK_MS * NS_PER_MS)
		health->gaps |= GAP_TASKS;
	health->cpu_struck_ns = totals.tracer.struck_ns;
	health->cost = totals.cost;
	health->held_ns = totals.held_ns;
	health->paused_ns = totals.paused_ns;
	health->duration_ns = totals.duration_ns;
}

// Other readers of the file know of loss only by the kernel's kind of record.
static void announce_own_losses(struct rounds *rounds)
{
	uint64_t losses = readers_dropped(rounds->sources->readers).samples +
			  supervisor_totals(rounds->sources->supervisor).tracer.lost_samples;
	if (losses == rounds->own_losses)
		return;
	const u64_vector *ids = &rounds->outbox.recording->events.items[0]->ids;
	struct lost_record lost = { ids->count ? ids->items[0] : 0, losses - rounds->own_losses };
	outbox_put(&rounds->outbox, -1, -1,
		   (struct side_record){ .type = PERF_RECORD_LOST, .lost = lost });
	outbox_send(&rounds->outbox, rounds->stage.next);
	rounds->own_losses = losses;
}

static void pass_mark(struct rounds *rounds, uint32_t type, uint64_t time_ns)
{
	stage_pass(&rounds->stage, &(struct stage_item){ { .type = type, .time_ns = time_ns } });
}

static void update_health(struct rounds *rounds)
{
	uint64_t lost_before = rounds->health->lost_side_records;
	health_sources_read(rounds->sources, rounds->health);
	announce_own_losses(rounds);
	if (rounds->health->lost_side_records > lost_before) {
		rounds->health->gaps |= GAP_MAPPINGS_REREAD;
		pass_mark(rounds, RECORD_MAPPINGS_LOST, rounds->outbox.time_ns);
	}
}

static void put(struct stage *stage, struct stage_item *item)
{
	struct rounds *rounds = CONTAINER_OF(stage, struct rounds, stage);
	uint64_t time_ns = item->record.time_ns;
	rounds->outbox.time_ns = MAX(rounds->outbox.time_ns, time_ns);
	if (item->record.type == RECORD_FINISHED_ROUND) {
		pass_mark(rounds, RECORD_DRAINED, time_ns);
		if (time_ns < rounds->next_round_ns)
			return;
		rounds->next_round_ns = time_ns + SHORTEST_ROUND_MS * NS_PER_MS;
	}
	if (item->record.type == RECORD_FINISHED_ROUND || item->record.type == RECORD_END)
		update_health(rounds);
	stage_pass(stage, item);
}

static void destroy(struct stage *stage)
{
	free(CONTAINER_OF(stage, struct rounds, stage));
}

struct stage *rounds_create(const struct health_sources *sources, struct recording *recording,
			    uint64_t start_ns, struct stage *next)
{
	struct rounds *rounds = NEW(struct rounds);
	*rounds = (struct rounds){
		{ put, destroy, next }, sources, &recording->health.capture, { recording }, start_ns
	};
	return &rounds->stage;
}
