// Adds the calls up, so that a summary loses none however fast they come.
#pragma once

#include "calls.h"

enum { MAP_NO_EXIST = 1 };

struct {
	__uint(type, MAP_HASH);
	__uint(map_flags, MAP_NO_PREALLOC);
	__uint(max_entries, MAX_CALL_ROWS);
	__type(key, struct call_row_key);
	__type(value, struct call_row);
} call_rows SEC(".maps");

// For calls that find the rows full: by their plan, the successful and then the failed.
struct {
	__uint(type, MAP_PERCPU_ARRAY);
	__uint(max_entries, 2 * CALL_PLANS);
	__type(key, uint32_t);
	__type(value, struct call_totals);
} spare_totals SEC(".maps");

struct {
	__uint(type, MAP_HASH);
	__uint(map_flags, MAP_NO_PREALLOC);
	__uint(max_entries, MAX_CALL_OBJECTS);
	__type(key, uint64_t);
	__type(value, struct object_detail);
} call_objects SEC(".maps");

INLINE bool splits_by_object(void)
{
	return calls.adds_up && calls.mode >= SUMMARY_FILE;
}

// Keeps the one detail in the thread's data under its hash, which it gives the call.
VERIFIED_ONCE int keep_object(struct open_call *call)
{
	// Before Linux 6.2, an argument's memory cannot be stored in a map.
	const struct call_data *data = own_data();
	if (!data || !call)
		return 0;
	const uint64_t *words = (const void *)data->bytes;
	uint64_t hash = ((const struct detail_header *)words)->kind, count = data->size / 8;
	for (uint64_t i = 1; i < sizeof(struct object_detail) / 8 && i < count; i++) {
		hash = (hash ^ words[i]) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 29;
	}
	hash |= UNLISTED_OBJECT << 1;
	bool is_kept = bpf_map_lookup_elem(&call_objects, &hash) ||
		       bpf_map_update_elem(&call_objects, &hash, words, 0) == 0;
	call->object = is_kept ? hash : UNLISTED_OBJECT;
	return 0;
}

// The rule is that of call_detail_of_object.
VERIFIED_ONCE int find_object(struct call_data *data, struct open_call *call)
{
	if (!data || !call)
		return 0;
	const struct call_plan *plan = plan_of(call->number);
	data->size = 0;
	bool found = put_planned(data, call, plan->address, 0, OBJECT_DETAIL);
	if (!found && plan->path != NO_ARGUMENT) {
		if (!put_planned(data, call, plan->path, 0, OBJECT_DETAIL))
			return 0;
		found = data->bytes[sizeof(struct detail_header)];
		data->size *= found;
	}
	if (found || put_planned(data, call, plan->descriptor, 0, 0))
		keep_object(call);
	return 0;
}

INLINE void find_object_at_exit(struct call_data *data, struct open_call *call, int64_t result)
{
	const struct call_plan *plan = plan_of(call->number);
	data->size = 0;
	if (plan->path != NO_ARGUMENT && plan->returns_file && result >= 0 &&
	    put_file(data, bpf_get_current_task(), result, CALL_RESULT))
		keep_object(call);
	else if (!call->object && plan->path != NO_ARGUMENT && !memory_was_replaced(plan, result))
		find_object(data, call);
}

VERIFIED_ONCE int add_call(const struct open_call *call, int32_t tid, int64_t result,
			   uint64_t start_ns, uint64_t now_ns)
{
	if (!call)
		return 0;
	struct task_struct *task = bpf_get_current_task_btf();
	bool by_thread = calls.mode == SUMMARY_THREAD;
	struct call_row_key key = {
		.group = by_thread		      ? call->serial :
			 calls.mode == SUMMARY_CGROUP ? cgroup_id(perf_cgroup(task)) :
							call->object,
		.number = call->number,
		.owner = by_thread ? tid : bpf_get_smp_processor_id(),
		.errnum = call_errnum(result),
	};
	struct call_row *row = bpf_map_lookup_elem(&call_rows, &key);
	if (!row) {
		bpf_map_update_elem(&call_rows, &key, &(struct call_row){ 0 }, MAP_NO_EXIST);
		row = bpf_map_lookup_elem(&call_rows, &key);
	}
	if (!row) {
		uint32_t index = 2 * MIN((uint64_t)key.number, SYSCALL_LIMIT) + (key.errnum != 0);
		struct call_totals *spare = bpf_map_lookup_elem(&spare_totals, &index);
		if (spare)
			call_totals_add(spare, now_ns - start_ns);
		return 0;
	}
	call_totals_add(&row->totals, now_ns - start_ns);
	if (by_thread) {
		row->last_ns = now_ns;
		bpf_get_current_comm(row->comm, sizeof row->comm);
	}
	return 0;
}
