// Made-up entries, as the BPF programs would write them, in the order of made-up timelines.
#include "unit.h"

#include <sys/syscall.h>

#include "base/text.h"
#include "capture/bpf/decoder.h"
#include "kernel/system/features.h"

enum { PID = 100, SLEEPER = 101, WAKER = 102, STACK_TOP = 0x7000000, STACK_SIZE = 2 * COPY_PAGE };

// A made-up kernel, in which each function's address is its number here.
enum function { HOOK = 1, SCHEDULE, FUTEX_WAIT, FUTEX_WAKE, TIMER, PIPE_READ };
static const char *const functions[] = {
	[HOOK] = "bpf_trace_run2",   [SCHEDULE] = "__schedule",	 [FUTEX_WAIT] = "futex_wait",
	[FUTEX_WAKE] = "futex_wake", [TIMER] = "hrtimer_wakeup", [PIPE_READ] = "pipe_read",
};

struct rig {
	struct decoder decoder;
	struct traced out;
	struct entry entry;
	uint64_t words[4096]; // The rest of the entry.
};

static void name_function(void *context, struct name_request *request)
{
	text_copy(request->name, sizeof request->name, functions[request->address]);
}

static int set_up(void **state)
{
	struct rig *rig = *state = NEW(struct rig);
	rig->decoder = (struct decoder){ .name_kernel_code = name_function, .kernel_stacks = true };
	return 0;
}

static int tear_down(void **state)
{
	decoder_deinit(&((struct rig *)*state)->decoder);
	free(*state);
	return 0;
}

// An entry with three kernel frames and two pages of stack.
static struct entry *begin(struct rig *rig, enum entry_kind kind, int32_t tid, uint64_t time_ns,
			   enum function outermost)
{
	const uint64_t frames[] = { 0, HOOK, SCHEDULE, outermost };
	memset(rig->words, 0, sizeof rig->words);
	memcpy(rig->words, frames, sizeof frames);
	rig->entry = (struct entry){
		.size = sizeof rig->entry + sizeof rig->words,
		.kind = kind,
		.copy = COPY_WHOLE,
		.time_ns = time_ns,
		.pid = PID,
		.tid = tid,
		.kernel_room = ARRAY_SIZE(frames),
		.kernel_frames = ARRAY_SIZE(frames) - 1,
		.syscall = -1,
		.segments[1] = { STACK_TOP - STACK_SIZE, STACK_SIZE },
	};
	return &rig->entry;
}

static const struct sample_fields *decode(struct rig *rig)
{
	struct record record = { .body = (const uint8_t *)&rig->entry };
	decoder_decode(&rig->decoder, &record, &rig->out);
	return &rig->out.fields;
}

static void wake(struct rig *rig, uint64_t time_ns, enum function by, bool is_target)
{
	struct entry *entry = begin(rig, ENTRY_WAKER, WAKER, time_ns, by);
	entry->waker.sleeper_tid = SLEEPER;
	entry->waker.is_target = is_target;
	text_copy(entry->waker.comm, sizeof entry->waker.comm, "producer");
	decode(rig);
	assert_int_equal(rig->out.kind, TRACED_NOTHING);
}

// The sleeper gets a CPU 30 ns after it was woken.
static const struct wait_fields *resume(struct rig *rig, uint64_t woken_ns, uint64_t blocked_ns)
{
	begin(rig, ENTRY_WAIT, SLEEPER, woken_ns + 30, FUTEX_WAIT)->wait =
		(struct wait){ .blocked_ns = blocked_ns, .runqueue_ns = 30, .woken_ns = woken_ns };
	return &decode(rig)->wait;
}

static void test_a_wait_gets_its_waker_once(void **state)
{
	struct rig *rig = *state;
	wake(rig, 1000, FUTEX_WAKE, true);
	const struct wait_fields *wait = resume(rig, 1000, 500);
	assert_int_equal(rig->out.kind, TRACED_WAIT);
	assert_int_equal(rig->out.fields.period, 530);
	assert_int_equal(rig->out.fields.ip, SCHEDULE); // Without the hook's own frame.
	assert_int_equal(wait->runqueue_ns, 30);
	assert_int_equal(wait->reason, WAIT_LOCK);
	assert_int_equal(wait->waker_kind, WAKER_THREAD);
	assert_int_equal(wait->waker_tid, WAKER);
	assert_string_equal(wait->waker_comm, "producer");
	// The waker's entry has been overwritten in the ring by now.
	assert_int_equal(word_at(&wait->waker_stack.callchain, 2), FUTEX_WAKE);
	assert_int_equal(wait->waker_stack.segments[0].size, STACK_SIZE);
	assert_int_equal(resume(rig, 1000, 500)->waker_kind, WAKER_NONE);
}

static void test_the_waker_of_a_lost_wait_goes_to_no_other(void **state)
{
	wake(*state, 1000, FUTEX_WAKE, true);
	assert_int_equal(resume(*state, 5000, 500)->waker_kind, WAKER_NONE);
	wake(*state, 9000, TIMER, true);
	const struct wait_fields *wait = resume(*state, 9000, 500);
	assert_int_equal(wait->waker_kind, WAKER_TIMER);
	assert_int_equal(wait->waker_tid, 0); // That thread only happened to be interrupted.
}

static void test_a_waker_outside_the_target_gives_no_stack(void **state)
{
	wake(*state, 1000, FUTEX_WAKE, false);
	const struct wait_fields *wait = resume(*state, 1000, 500);
	assert_int_equal(wait->waker_kind, WAKER_OUTSIDE);
	assert_int_equal(wait->waker_stack.callchain.count + wait->waker_stack.segment_count, 0);
}

static void test_a_thread_that_never_blocked_waited_for_a_cpu(void **state)
{
	wake(*state, 1000, FUTEX_WAKE, true);
	const struct wait_fields *wait = resume(*state, 1000, 0);
	assert_int_equal(wait->reason, WAIT_CPU);
	assert_int_equal(wait->waker_kind, WAKER_NONE);
}

static void test_the_system_call_gives_a_reason_where_the_stack_does_not(void **state)
{
	struct entry *entry = begin(*state, ENTRY_WAIT, SLEEPER, 1000, SCHEDULE);
	entry->wait.blocked_ns = 500;
	entry->syscall = SYS_fdatasync;
	assert_int_equal(decode(*state)->wait.reason, WAIT_DISK);
}

static void test_a_precise_sample_has_one_context_mark(void **state)
{
	struct rig *rig = *state;
	begin(rig, ENTRY_SAMPLE, SLEEPER, 1000, PIPE_READ)->sample.exact_ip = true;
	rig->words[1] = PERF_CONTEXT_KERNEL;
	const struct sample_fields *fields = decode(rig);
	assert_true(fields->exact_ip);
	assert_int_equal(fields->stack.callchain.count, 3);
	assert_int_equal(word_at(&fields->stack.callchain, 0), PERF_CONTEXT_KERNEL);
	assert_int_equal(word_at(&fields->stack.callchain, 1), SCHEDULE);
}

static void test_a_stack_says_what_it_lacks(void **state)
{
	struct rig *rig = *state;
	const struct raw_stack *stack = &rig->out.fields.stack;
	struct entry *entry = begin(rig, ENTRY_SAMPLE, SLEEPER, 1000, PIPE_READ);
	assert_null(decode(rig)->stack.segments[0].holes);
	rig->words[entry->kernel_room] = 2; // The second page could not be read.
	entry->segments_with_holes = 1 << 1;
	entry->copy = COPY_CAPPED;
	assert_int_equal(decode(rig)->stack.end, STACK_CUT_SIZE);
	assert_int_equal(stack->segments[0].holes[0], 2);
	assert_ptr_equal(stack->segments[0].bytes, &rig->words[entry->kernel_room + 1]);
	entry->copy = COPY_DROPPED;
	assert_int_equal(decode(rig)->stack.end, STACK_CUT_OVERLOAD);
	assert_int_equal(stack->segment_count, 0);
	entry->copy = COPY_NONE;
	assert_int_equal(decode(rig)->stack.regs.abi, PERF_SAMPLE_REGS_ABI_NONE);
}

static void test_kernels_on_which_bpf_must_not_copy_stacks(void **state)
{
	static const struct {
		struct utsname kernel;
		bool due;
	} kernels[] = {
		{ { .release = "5.19.17" }, false },
		{ { .release = "6.0.19-300.fc37.x86_64" }, true },
		{ { .release = "6.1.35" }, true },
		{ { .release = "6.1.36" }, false },
		{ { .release = "6.1.0-9-amd64", .version = "#1 SMP Debian 6.1.27-1" }, true },
		{ { .release = "6.1.0-10-amd64", .version = "#1 SMP Debian 6.1.37-1" }, false },
		{ { .release = "6.2.0-39-generic", .version = "#40-Ubuntu SMP" }, true },
		{ { .release = "6.3.9-arch1-1" }, true },
		{ { .release = "6.3.10" }, false },
		{ { .release = "6.12.0" }, false },
	};
	for (size_t i = 0; i < ARRAY_SIZE(kernels); i++)
		assert_int_equal(kernel_usercopy_may_deadlock(&kernels[i].kernel), kernels[i].due);
}

#define WITH_RIG(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_RIG(test_a_wait_gets_its_waker_once),
		WITH_RIG(test_the_waker_of_a_lost_wait_goes_to_no_other),
		WITH_RIG(test_a_waker_outside_the_target_gives_no_stack),
		WITH_RIG(test_a_thread_that_never_blocked_waited_for_a_cpu),
		WITH_RIG(test_the_system_call_gives_a_reason_where_the_stack_does_not),
		WITH_RIG(test_a_precise_sample_has_one_context_mark),
		WITH_RIG(test_a_stack_says_what_it_lacks),
		cmocka_unit_test(test_kernels_on_which_bpf_must_not_copy_stacks),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
