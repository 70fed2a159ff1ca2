#include "profile/parallelism.h"

bool recording_has_switches(const struct recording *recording)
{
	vector_for_each(event, &recording->events)
		if ((*event)->attr.context_switch)
			return true;
	return false;
}

static void set_running(struct running_threads *running, int32_t tid, bool runs)
{
	if (tid <= 0) // The idle task, or no thread at all.
		return;
	if (runs)
		id_map_put(&running->tids, tid);
	else
		id_map_remove(&running->tids, tid);
}

void running_threads_follow(struct running_threads *running, const struct sideband_event *sideband)
{
	const struct side_record *side = sideband->side;
	if (side->type == PERF_RECORD_SWITCH || side->type == PERF_RECORD_SWITCH_CPU_WIDE)
		set_running(running, side->id.tid, !side->switched.out);
	else if (side->type == PERF_RECORD_EXIT) // A thread's last switch has no record.
		set_running(running, side->task.tid, false);
}

uint32_t running_threads_at(struct running_threads *running, const struct recording *recording,
			    const struct sample *sample)
{
	const struct sample_fields *fields = sample->fields;
	if (event_is_wait(sample->event) || !recording_has_switches(recording))
		return 0;
	// This finds the threads that were running when the recording began. A sample in the kernel
	// proves nothing, as it may follow its thread's exit record.
	if (fields->cpumode == PERF_RECORD_MISC_USER && fields->ip < UNSAMPLED_IP)
		set_running(running, fields->tid, true);
	size_t count = running->tids.count + !id_map_find(&running->tids, fields->tid);
	uint32_t cpus = recording->host.cpus_online;
	return cpus ? MIN(count, cpus) : count; // More would be an effect of lost records.
}

void running_threads_deinit(struct running_threads *running)
{
	id_map_deinit(&running->tids);
}
