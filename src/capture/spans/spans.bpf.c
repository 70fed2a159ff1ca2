// Pairs the beginning of each call with its end. The map of threads is the tracer's own, and says
// who the target is.
#include "capture/bpf/programs/threads.h"
#include "capture/spans/abi.h"

char licence_name[] SEC("license") = "Dual MIT/GPL";

enum { MAP_LRU = 9, MAP_RING = 27, RING_NO_WAKEUP = 1, GO_STACK_TOP = 8 };

// The tracer does not see every kind of sample, so a call this long is reported anyway.
const volatile uint64_t always_reported_ns;
bool timing;
struct timed_function functions[TIMED_FUNCTIONS];

// A call is known by where its frame is. Go moves stacks, so there that counts from their top.
struct call_key {
	uint64_t place, goroutine;
	int32_t pid;
	uint32_t function;
};

struct open_call {
	uint64_t start_ns;
	uint64_t return_address; // Tells it from a later call in the same place.
	int32_t tid;
	bool reenters, has_escaped;
};

// An exception leaves its call open, until another takes its place or it is the oldest.
struct {
	__uint(type, MAP_LRU);
	__uint(max_entries, MAX_OPEN_CALLS);
	__type(key, struct call_key);
	__type(value, struct open_call);
} open_calls SEC(".maps");

// A set of probes, of which only the function and the offset are set.
struct {
	__uint(type, MAP_HASH);
	__uint(max_entries, 1024);
	__type(key, uint64_t);
	__type(value, bool);
} return_sites SEC(".maps");

struct {
	__uint(type, MAP_RING);
	__uint(max_entries, CALL_RING_BYTES);
} reported_calls SEC(".maps");

INLINE uint64_t read_user_word(uint64_t address)
{
	uint64_t word;
	bpf_probe_read_user(&word, sizeof word, (const void *)address);
	return word;
}

#ifdef __x86_64__

enum { RETURN_ADDRESS_BYTES = 8 };
#define GOROUTINE r14

INLINE uint64_t return_address_of(struct user_registers *regs, uint64_t sp)
{
	return read_user_word(sp);
}

INLINE bool jump_is_taken(struct user_registers *regs, uint8_t condition)
{
	uint64_t flags = regs->flags;
	uint64_t carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1;
	uint64_t sign = flags >> 7 & 1, overflow = flags >> 11 & 1, less = sign ^ overflow;
	uint64_t holding = overflow | carry << 1 | zero << 2 | (carry | zero) << 3 | sign << 4 |
			   parity << 5 | less << 6 | (less | zero) << 7 | 1 << CONDITION_ALWAYS / 2;
	return (holding >> condition / 2 ^ condition) & 1;
}

#else

enum { RETURN_ADDRESS_BYTES = 0 };
#define GOROUTINE x[28]

// Without the code that pointer authentication puts in its high bits.
INLINE uint64_t return_address_of(struct user_registers *regs, uint64_t sp)
{
	return regs->x[30] & ((1ULL << 48) - 1);
}

INLINE bool jump_is_taken(struct user_registers *regs, uint8_t condition)
{
	return true;
}

#endif

// One hit of a probe.
struct hit {
	struct call_key key;
	uint64_t ip, return_address, sampled_ns;
	union span_probe probe;
	int32_t tid;
};

INLINE struct timed_function *function_of(const struct hit *hit)
{
	return &functions[hit->probe.function & (TIMED_FUNCTIONS - 1)];
}

VERIFIED_ONCE int end_call(const struct hit *hit, const struct open_call *call)
{
	if (!hit || !call)
		return 0;
	struct reported_call ended = {
		.start_ns = call->start_ns,
		.duration_ns = bpf_ktime_get_ns() - call->start_ns,
		.goroutine = hit->key.goroutine,
		.pid = hit->key.pid,
		.tid = call->tid == hit->tid ? hit->tid : 0,
		.function = hit->probe.function,
	};
	struct call_key key = hit->key; // Before Linux 6.2, an argument's memory cannot be a key.
	bpf_map_delete_elem(&open_calls, &key);
	struct timed_function *function = function_of(hit);
	struct span_totals *totals = &function->totals;
	uint64_t bucket = span_bucket(ended.duration_ns);
	barrier_var(bucket);
	if (!timing || bucket >= SPAN_BUCKETS)
		return 0;
	__sync_fetch_and_add(&totals->buckets[bucket], 1);
	__sync_fetch_and_add(&totals->total_ns, ended.duration_ns);
	ended.may_have_samples = hit->sampled_ns >= ended.start_ns || !ended.tid ||
				 ended.duration_ns >= always_reported_ns;
	if ((ended.may_have_samples || ended.duration_ns > function->slow_ns) &&
	    bpf_ringbuf_output(&reported_calls, &ended, sizeof ended, RING_NO_WAKEUP) != 0) {
		__sync_fetch_and_add(&totals->unlisted_calls, ended.may_have_samples);
		totals->max_ns = MAX(totals->max_ns, ended.duration_ns);
	}
	return 0;
}

INLINE void take_return_site(struct hit *hit)
{
	int64_t popped = hit->probe.is_go ? -RETURN_ADDRESS_BYTES : RETURN_ADDRESS_BYTES;
	hit->key.place -= popped;
	struct open_call *call = bpf_map_lookup_elem(&open_calls, &hit->key);
	if (call && call->has_escaped && call->return_address == hit->ip)
		end_call(hit, call);
	hit->key.place += popped;
}

INLINE void take_entry(const struct hit *hit)
{
	struct open_call *call = bpf_map_lookup_elem(&open_calls, &hit->key);
	if (call && call->reenters && call->return_address == hit->return_address) {
		call->reenters = false;
	} else if (timing) {
		struct open_call fresh = { bpf_ktime_get_ns(), hit->return_address, hit->tid };
		__sync_fetch_and_add(&function_of(hit)->totals.calls, 1);
		bpf_map_update_elem(&open_calls, &hit->key, &fresh, 0);
	} else if (call) {
		bpf_map_delete_elem(&open_calls, &hit->key);
	}
}

INLINE void take_exit(const struct hit *hit)
{
	struct open_call *call = bpf_map_lookup_elem(&open_calls, &hit->key);
	if (!call || call->return_address != hit->return_address)
		return;
	if (hit->probe.roles & BOUND_REENTRY) {
		call->reenters = true;
		return;
	}
	if (hit->probe.roles & BOUND_ESCAPE) {
		uint64_t offset = hit->probe.file_offset + (hit->return_address - hit->ip);
		union span_probe site = { 0 };
		site.file_offset = offset;
		site.function = hit->probe.function;
		call->has_escaped =
			!(offset >> 32) && bpf_map_lookup_elem(&return_sites, &site.cookie);
		if (call->has_escaped)
			return;
		__sync_fetch_and_add(&function_of(hit)->totals.cut_calls, timing);
	}
	end_call(hit, call);
}

SEC("uprobe")
int on_call_bound(struct user_registers *regs)
{
	struct thread *thread = thread_find(bpf_get_current_task_btf());
	if (!thread || thread->before_exec)
		return 0;
	struct hit hit;
	__builtin_memset(&hit, 0, sizeof hit);
	hit.probe.cookie = bpf_get_attach_cookie(regs);
	hit.ip = regs->ip;
	uint64_t sp = regs->sp + 8ULL * hit.probe.frame_words;
	hit.return_address = return_address_of(regs, sp);
	hit.sampled_ns = thread->sampled_ns;
	hit.tid = thread->tid;
	hit.key = (struct call_key){ sp, 0, thread->pid, hit.probe.function };
	if (hit.probe.is_go) {
		hit.key.goroutine = regs->GOROUTINE;
		hit.key.place = read_user_word(hit.key.goroutine + GO_STACK_TOP) - sp;
	}
	uint8_t roles = hit.probe.roles;
	if (roles & BOUND_RETURN_SITE)
		take_return_site(&hit);
	if (roles & BOUND_ENTRY)
		take_entry(&hit);
	if (roles & (BOUND_RETURN | BOUND_REENTRY | BOUND_ESCAPE) &&
	    jump_is_taken(regs, hit.probe.condition))
		take_exit(&hit);
	return 0;
}
