#include "view/page/findings.h"

#include "profile/merge.h"

static void list_threads(const struct answer *answer, const struct finding *finding,
			 u32_vector *tids)
{
	const struct timelines *timelines = &answer->evidence.timelines;
	SCOPED(memory_release) bool *listed = memory_alloc(timelines->all.count, sizeof *listed);
	for (size_t i = 0; i < finding->interval_count; i++) {
		uint32_t id = interval_timeline(timelines, &finding->intervals[i]);
		if (!listed[id])
			vector_push(tids, timelines->all.items[id].thread->tid);
		listed[id] = true;
	}
}

// Every thread of a deadlock holds a lock that another still waits for.
static void list_lock_owners(const struct profile *profile, u32_vector *tids)
{
	vector_for_each(entry, &profile->entries) {
		int32_t owner = entry->unfinished ? entry_object(profile, entry).owner_tid : 0;
		if (owner)
			vector_push(tids, owner);
	}
}

static void locate_evidence(const struct answer *answer, const struct conclusion *conclusion,
			    struct profile *merged, struct page_finding *out)
{
	const struct profile *profile = answer->evidence.profile;
	const struct finding *finding = conclusion->finding;
	const struct requests *requests = &answer->requests;
	if (conclusion->kind == CONCLUSION_SLOWEST_PROCESS) {
		out->pid = profile->processes.items[answer->slowest_process].pid;
		return;
	}
	if (!finding)
		return;
	out->function = profile_keep_printable(
		merged, profile->functions.items[finding->location.function].name);
	out->reason = finding->reason;
	out->holder_function = profile_keep_printable(
		merged, profile->functions.items[conclusion->holder.location.function].name);
	out->holder_reason = conclusion->holder.reason;
	out->is_deadlock = conclusion->kind == CONCLUSION_DEADLOCK;
	if (out->is_deadlock) {
		list_lock_owners(profile, &out->tids);
	} else if (conclusion->kind == CONCLUSION_SLOW_REQUESTS) {
		out->slow_ns = requests->slow_usual_ns;
		out->start_ns =
			MAX(requests->slowest_start_ns, profile->start_ns) - profile->start_ns;
		out->end_ns = MAX(requests->slowest_end_ns, profile->start_ns) - profile->start_ns;
	} else {
		list_threads(answer, finding, &out->tids);
	}
}

void page_findings_list(const struct summary *summary, struct profile *merged, page_findings *out)
{
	const struct answer *answer = &summary->bottleneck;
	for (size_t i = 0; i < summary->answer.count; i++) {
		struct page_finding *finding = vector_add(out);
		finding->text = profile_keep_printable(merged, summary->answer.items[i]);
		if (i < answer->conclusion_count)
			locate_evidence(answer, &answer->conclusions[i], merged, finding);
	}
}

void page_findings_deinit(page_findings *findings)
{
	vector_for_each(finding, findings)
		vector_deinit(&finding->tids);
	vector_deinit(findings);
}
