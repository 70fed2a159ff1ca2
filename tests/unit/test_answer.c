// The answer's rules, on made-up timelines. Times are in milliseconds.
#include "unit.h"

#include "analysis/answer/critical_path.h"
#include "base/text.h"
#include "base/units.h"
#include "binary/binary_set.h"
#include "binary/kind.h"
#include "view/summary/summary.h"

enum { MAX_DEPTH = 8, FUNCTION_SIZE = 16 };
enum { BIG_CORES, WAITS, LITTLE_CORES };
#define EPOCH_NS NS_PER_S

// A thread's id is its process's times 100, plus a number. A stack is "main work read", root first.
struct step {
	int tid;
	double from, to;
	const char *stack;
	enum wait_reason reason; // Running, unless it is given.
	int waker; // A thread, or TIMER, or STILL for a wait that has not ended.
	const char *waker_stack;
	double runnable; // At the end of a wait.
	bool summed;
	int event;
};
enum { TIMER = -1, STILL = -2 };

struct scene {
	struct recording *recording;
	struct binary_set *binaries;
	struct profile *profile;
	struct string_table functions;
	const char *names[10]; // By process; "app" unless set.
	VECTOR(struct step) steps;
	struct summary summary;
	struct buffer text;
};

static int set_up(void **state)
{
	struct scene *scene = *state = NEW(struct scene);
	scene->recording = recording_create();
	scene->binaries = binary_set_create(&(struct binary_settings){ 0 }, scene->recording, NULL);
	return 0;
}

static int tear_down(void **state)
{
	struct scene *scene = *state;
	summary_deinit(&scene->summary);
	profile_destroy(scene->profile);
	binary_set_destroy(scene->binaries);
	recording_destroy(scene->recording);
	string_table_deinit(&scene->functions);
	vector_deinit(&scene->steps);
	buffer_deinit(&scene->text);
	free(scene);
	return 0;
}

static uint64_t ns(double milliseconds)
{
	return (uint64_t)(milliseconds * NS_PER_MS + 0.5);
}

// Running is sampled each millisecond.
static void add_step(struct scene *scene, struct step step)
{
	for (double end = step.to; !step.reason && step.from + 1 < end; step.from++) {
		step.to = step.from + 1;
		vector_push(&scene->steps, step);
		step.to = end;
	}
	vector_push(&scene->steps, step);
}
#define add(...) add_step(scene, (struct step){ __VA_ARGS__ })

// A name that starts with "k:" is the kernel's, and one with "c:" is libc's.
static struct frame frame_of(struct scene *scene, const char *name)
{
	const char *path = text_starts_with(name, "c:") ? "/made-up/libc.so.6" : "/made-up/app";
	uint8_t cpumode =
		text_starts_with(name, "k:") ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	size_t known = scene->functions.strings.count;
	uint64_t offset = FUNCTION_SIZE * (1 + string_table_id(&scene->functions, name));
	struct binary *binary =
		binary_set_get(scene->binaries, &(struct binary_desc){ BINARY_ELF, path });
	if (known < scene->functions.strings.count)
		binary_add_recorded(binary,
				    &(struct recorded_symbol){ offset, FUNCTION_SIZE,
							       name + (name[1] == ':' ? 2 : 0) });
	return (struct frame){ offset, offset, binary, cpumode };
}

static struct stack stack_of(struct scene *scene, const char *text, struct frame *frames)
{
	SCOPED(string_vector_deinit) string_vector names = { 0 };
	text_split(text ?: "", ' ', &names);
	for (size_t i = 0; i < names.count; i++)
		frames[names.count - 1 - i] = frame_of(scene, names.items[i]);
	return (struct stack){ frames, names.count };
}

static struct task task_of(const struct scene *scene, int tid)
{
	struct task task = { tid / 100 * 100, tid, tid / 100 };
	text_copy(task.comm, sizeof task.comm, scene->names[tid / 100] ?: "app");
	return task;
}

static void feed(struct scene *scene, const struct step *step)
{
	struct frame frames[MAX_DEPTH], waker_frames[MAX_DEPTH];
	struct sample_fields fields = {
		.time_ns = EPOCH_NS + ns(step->to),
		.wait = { .reason = step->reason,
			  .runqueue_ns = ns(step->runnable),
			  .summed = step->summed,
			  .unfinished = step->waker == STILL,
			  .waker_kind = step->waker > 0	     ? WAKER_THREAD :
					step->waker == TIMER ? WAKER_TIMER :
							       WAKER_NONE },
	};
	struct sample sample = {
		.event = scene->recording->events.items[step->reason ? WAITS : step->event],
		.period = ns(step->to - step->from),
		.fields = &fields,
		.task = task_of(scene, step->tid),
		.stack = stack_of(scene, step->stack, frames),
		.waker = task_of(scene, MAX(step->waker, 0)),
		.waker_stack = stack_of(scene, step->waker_stack, waker_frames),
	};
	sample.leaf = frames[0];
	struct sink *sink = profile_as_sink(scene->profile);
	assert_succeeds(sink->sample(sink, &sample));
}

// Process 1 starts all others.
static void tell(struct scene *scene, uint32_t type, int process, double time)
{
	int pid = 100 * process;
	struct side_record side = {
		.type = type, .task = { pid, 100, pid, 100, .time_ns = EPOCH_NS + ns(time) }
	};
	struct sink *sink = profile_as_sink(scene->profile);
	assert_succeeds(sink->sideband(
		sink, &(struct sideband_event){ .record = &(struct record){ .type = type },
						.side = &side,
						.task = task_of(scene, pid) }));
}

static int compare_steps(const void *a, const void *b)
{
	return COMPARE(((const struct step *)a)->to, ((const struct step *)b)->to);
}

enum ending { EXITS, GOES_ON };

// Returns the answer's lines, each with its newline.
static const char *solve(struct scene *scene, enum ending ending)
{
	struct perf_event_attr clock = { .type = PERF_TYPE_SOFTWARE };
	if (!scene->recording->events.count)
		recording_add_event(scene->recording, &clock, "cpu-clock");
	if (scene->recording->events.count == WAITS)
		recording_add_event(scene->recording, &clock, WAIT_EVENT_NAME);
	scene->profile = profile_create(
		scene->recording, &(struct profile_settings){ .stacks = true,
							      .wakers = true,
							      .timeline = true,
							      .labels.kept = EXPORTED_LABELS });
	vector_sort(&scene->steps, compare_steps);
	int processes = 1;
	vector_for_each(step, &scene->steps)
		processes = MAX(processes, step->tid / 100);
	for (int process = 1; process <= processes; process++)
		tell(scene, PERF_RECORD_FORK, process, 0);
	vector_for_each(step, &scene->steps)
		feed(scene, step);
	if (ending == EXITS)
		tell(scene, PERF_RECORD_EXIT, 1, vector_last(&scene->steps)->to);
	profile_name(scene->profile, &(struct naming){ 0 });
	summary_init(&scene->summary, scene->profile);
	vector_for_each(sentence, &scene->summary.answer)
		buffer_printf(&scene->text, "%s\n", *sentence);
	return buffer_text(&scene->text);
}

// The milliseconds of the main thread's critical path that are under a function.
static uint64_t on_path(const struct scene *scene, const char *name)
{
	const struct evidence *evidence = &scene->summary.bottleneck.evidence;
	SCOPED(vector_release) interval_vector path = { 0 };
	critical_path_walk(evidence, evidence->timelines.of_process[1], &path);
	uint64_t sum_ns = 0;
	vector_for_each(interval, &path) {
		uint32_t stack = interval_entry(&evidence->timelines, interval)->stack;
		uint32_t function = own_code_owner(&evidence->code, stack)->function;
		sum_ns += text_equal(scene->profile->functions.items[function].name, name) ?
				  interval->time_ns :
				  0;
	}
	return (sum_ns + NS_PER_MS / 2) / NS_PER_MS;
}

#define TEST(name)                                  \
	static void name##_in(struct scene *scene); \
	static void name(void **state)              \
	{                                           \
		name##_in(*state);                  \
	}                                           \
	static void name##_in(struct scene *scene)

TEST(a_program_that_only_computes_gets_one_line)
{
	add(100, 0, 100, "main sum");
	assert_string_equal(solve(scene, EXITS), "app: 100% of its time running in sum\n");
}

TEST(time_that_is_spread_is_called_spread)
{
	add(100, 0, 40, "main parse a");
	add(100, 40, 70, "main parse b");
	add(100, 70, 100, "main parse c");
	assert_string_equal(
		solve(scene, EXITS),
		"app: 100% of its time running, most under parse, spread over 3 functions (the largest is a, with 40% of it)\n");
}

TEST(the_path_goes_through_the_thread_that_is_joined_last)
{
	add(100, 0, 10, "main set_up");
	add(101, 10, 50, "worker quick");
	add(102, 10, 100, "worker slow");
	add(100, 10, 50, "main c:join", WAIT_LOCK, 101);
	add(100, 50, 100, "main c:join", WAIT_LOCK, 102);
	solve(scene, EXITS);
	assert_int_equal(on_path(scene, "set_up"), 10);
	assert_int_equal(on_path(scene, "slow"), 50);
	assert_int_equal(on_path(scene, "quick"), 40);
}

TEST(a_wait_for_a_mutex_is_no_join_though_its_holder_ends)
{
	add(100, 0, 10, "main set_up");
	add(101, 10, 100, "worker refresh", WAIT_SLEEP, TIMER);
	add(100, 10, 100, "main look_up c:pthread_mutex_lock", WAIT_LOCK, 101, "worker");
	assert_non_null(strstr(solve(scene, EXITS), "waiting in look_up"));
}

TEST(the_path_leaves_a_helper_where_the_join_began)
{
	add(100, 0, 100, "main c:join", WAIT_LOCK, 101);
	add(101, 0, 90, "worker work");
	add(102, 0, 100, "helper tick");
	add(101, 90, 100, "worker c:join", WAIT_LOCK, 102);
	solve(scene, EXITS);
	assert_int_equal(on_path(scene, "work"), 90);
	assert_int_equal(on_path(scene, "tick"), 10);
}

TEST(the_path_goes_through_a_child_and_back_to_its_parent)
{
	scene->names[2] = "child";
	add(100, 0, 20, "main prepare");
	add(200, 20, 90, "main compile");
	add(100, 20, 90, "main c:wait", WAIT_CHILD, 200);
	add(100, 90, 100, "main link");
	assert_non_null(strstr(solve(scene, EXITS), "of app's time running in compile\n"));
	assert_int_equal(on_path(scene, "compile"), 70);
	assert_int_equal(on_path(scene, "prepare"), 20);
	assert_int_equal(on_path(scene, "link"), 10);
}

TEST(time_in_children_is_told_with_the_function_that_waits_for_them)
{
	for (int i = 0; i < 2; i++) {
		scene->names[2 + i] = "child";
		add(200 + 100 * i, 50 * i, 50 * i + 50, "main shrink");
		add(100, 50 * i, 50 * i + 50, "main convert c:wait", WAIT_CHILD, 200 + 100 * i);
	}
	assert_non_null(strstr(solve(scene, EXITS),
			       "running in shrink, while app waits for it in convert\n"));
}

TEST(the_path_leaves_a_helper_that_was_asked_to_end_the_process)
{
	add(100, 0, 100, "main c:join", WAIT_LOCK, 102, "helper c:exit k:__x64_sys_exit_group");
	add(101, 0, 90, "worker work");
	add(101, 90, 100, "worker ask_to_exit", WAIT_LOCK, 102);
	add(102, 0, 90, "helper await_order", WAIT_LOCK, 101);
	add(102, 90, 100, "helper clean_up");
	solve(scene, EXITS);
	assert_int_equal(on_path(scene, "work"), 90);
	assert_int_equal(on_path(scene, "clean_up"), 10);
}

TEST(a_main_thread_that_collects_results_is_not_the_subject)
{
	for (int now = 0; now < 100; now += 10) {
		add(100, now, now + 10, "main collect", WAIT_LOCK, 101 + now / 10 % 2);
		add(101, now, now + 10, "worker save", WAIT_DISK);
		add(102, now, now + 10, "worker save", WAIT_DISK);
	}
	add(101, 100, 110, "worker save", WAIT_DISK);
	add(102, 100, 110, "worker save", WAIT_DISK);
	assert_string_equal(
		solve(scene, EXITS),
		"app (2 threads): 100% of their time waiting in save (disk), 22 times for 10 ms on average\n");
}

TEST(a_child_that_exits_does_not_stand_for_a_whole_server)
{
	add(100, 0, 90, "main supervise", WAIT_CHILD, 200);
	add(100, 90, 100, "main supervise", WAIT_CHILD, STILL);
	scene->names[2] = "janitor";
	add(200, 0, 90, "main tidy");
	add(300, 0, 100, "main serve");
	add(400, 0, 100, "main serve");
	assert_string_equal(solve(scene, GOES_ON),
			    "app (2 processes): 100% of their time running in serve\n");
}

TEST(a_short_wait_is_followed_into_the_function_that_held_the_lock)
{
	for (int now = 0; now < 100; now += 4) {
		add(101, now, now + 1, "worker commit flush c:fsync", WAIT_DISK, .summed = true);
		add(100, now + 0.1, now + 1.1, "main commit flush sem_take", WAIT_LOCK, 101,
		    "worker commit flush sem_give", .summed = true);
		add(101, now + 1, now + 2, "worker parse");
	}
	assert_non_null(
		strstr(solve(scene, EXITS), "held up by another thread waiting in commit > flush"));
}

TEST(page_faults_are_named)
{
	add(100, 0, 30, "main fill");
	add(100, 30, 100, "main fill k:handle_mm_fault k:clear_page");
	assert_string_equal(solve(scene, EXITS),
			    "app: 100% of its time running in fill, 70% of it in page faults\n");
}

TEST(garbage_collection_is_named_with_what_set_it_off)
{
	add(100, 0, 50, "main.main main.parse");
	add(100, 50, 100, "main.main main.parse runtime.gcAssistAlloc runtime.scanobject");
	add(101, 0, 100, "runtime.gcBgMarkWorker runtime.scanobject");
	assert_non_null(strstr(
		solve(scene, EXITS),
		"app: 75% of the CPU time went to garbage collection, set off mostly by main.parse\n"));
}

TEST(the_path_ends_in_a_thread_that_outlives_the_main_one)
{
	add(100, 0, 10, "main set_up");
	add(101, 10, 100, "worker work");
	assert_string_equal(solve(scene, EXITS), "app: 100% of its time running in work\n");
	assert_int_equal(on_path(scene, "set_up"), 10);
}

TEST(threads_that_seem_to_wait_for_each_other_end_the_path)
{
	scene->names[2] = "peer";
	add(100, 0, 100, "main ask", WAIT_PIPE, 200);
	add(200, 0, 100, "main reply", WAIT_PIPE, 100);
	solve(scene, EXITS);
	assert_int_equal(on_path(scene, "ask") + on_path(scene, "reply"), 100);
}

TEST(the_runnable_end_of_a_wait_is_a_wait_for_a_cpu)
{
	add(100, 0, 100, "main nap", WAIT_SLEEP, TIMER, .runnable = 70);
	assert_string_equal(
		solve(scene, EXITS),
		"app: 70% of its time waiting for a CPU\napp: 30% of its time asleep in nap\n");
}

TEST(a_parked_main_thread_stands_for_the_threads_that_run)
{
	add(100, 0, 100, "runtime.park", WAIT_LOCK, 101);
	add(101, 0, 100, "main.crunch");
	add(101, 100, 110, "runtime.park", WAIT_LOCK, STILL);
	add(100, 100, 110, "main.crunch");
	assert_string_equal(solve(scene, EXITS), "app: 100% of its time running in main.crunch\n");
}

TEST(a_wait_is_followed_down_the_chain)
{
	add(100, 0, 90, "main save c:pthread_mutex_lock", WAIT_LOCK, 101, "flusher flush");
	add(101, 0, 90, "flusher flush c:pthread_mutex_lock", WAIT_LOCK, 102, "packer pack");
	add(102, 0, 100, "packer pack");
	add(101, 90, 100, "flusher nap", WAIT_SLEEP, TIMER);
	add(100, 90, 95, "main save");
	assert_string_equal(
		solve(scene, EXITS),
		"app: 95% of its time waiting in save (lock), held up by another thread running in pack\n");
}

TEST(a_wait_that_is_repeated_after_timeouts_is_followed)
{
	add(100, 0, 40, "main collect c:pthread_cond_timedwait", WAIT_LOCK, TIMER);
	add(100, 40, 80, "main collect c:pthread_cond_timedwait", WAIT_LOCK, TIMER);
	add(100, 80, 95, "main collect c:pthread_cond_timedwait", WAIT_LOCK, 101);
	add(100, 95, 100, "main");
	add(101, 0, 100, "worker pack");
	assert_string_equal(
		solve(scene, EXITS),
		"app: 95% of its time waiting in collect, held up by another thread running in pack\n");
}

TEST(a_function_that_different_waits_share_is_stepped_over)
{
	add(100, 0, 70, "main fetch await c:poll", WAIT_PIPE);
	add(100, 70, 100, "main pause await c:poll", WAIT_PIPE, TIMER);
	assert_string_equal(
		solve(scene, EXITS),
		"app: 70% of its time waiting in fetch (pipe or socket)\napp: 30% of its time waiting in pause (pipe or socket), ended by a timeout\n");
}

TEST(one_wait_with_two_callers_stays_where_it_is)
{
	add(100, 0, 50, "main get store c:fsync", WAIT_DISK);
	add(100, 50, 100, "main put store c:fsync", WAIT_DISK);
	assert_string_equal(
		solve(scene, EXITS),
		"app: 100% of its time waiting in store (disk), 2 times for 50 ms on average\n");
}

// 100 requests of 1 ms, 9 ms apart. Every `nth` goes on for 50 ms more, as `slow` says.
static void serve(struct scene *scene, int nth, struct step slow)
{
	double now = 0;
	for (int request = 1; request <= 100; request++, now += 10) {
		add(200, now, now + 9, "main serve k:do_poll", WAIT_PIPE);
		add(200, now + 9, now + 10, "main serve handle reply");
		if (request % nth)
			continue;
		slow.tid = 200;
		slow.from = now + 10;
		slow.to = now + 60;
		add_step(scene, slow);
		now += 50;
	}
	add(200, now, now + 9, "main serve k:do_poll", WAIT_PIPE, STILL);
	add(100, 0, now + 9, "main c:wait", WAIT_CHILD, STILL);
}

TEST(slow_requests_are_explained_by_their_wait)
{
	serve(scene, 50, (struct step){ .stack = "main serve handle back_off", WAIT_SLEEP, TIMER });
	assert_true(text_starts_with(
		solve(scene, GOES_ON),
		"app: a request usually takes 1 ms, but 2 of 100 took 51 ms, asleep in handle > back_off\n"));
}

TEST(slow_requests_are_explained_by_the_code_that_only_they_run)
{
	serve(scene, 50, (struct step){ .stack = "main serve handle list_all match compare" });
	assert_non_null(strstr(solve(scene, GOES_ON),
			       "2 of 100 took 51 ms, running in list_all > compare\n"));
}

TEST(many_requests_in_a_row_are_not_a_slow_one)
{
	serve(scene, 50, (struct step){ .stack = "main serve handle reply" });
	assert_true(text_starts_with(
		solve(scene, GOES_ON),
		"app: 18% of its time running in handle > reply\napp: 82% of its time idle in serve"));
}

// In a storm, one sample stands for 64 ms of short waits that were spread over many requests.
TEST(a_sum_of_short_waits_is_not_a_stall)
{
	double now = 0;
	for (int round = 1; round <= 100; round++, now += 10) {
		add(200, now, now + 8, "main serve k:do_poll", WAIT_PIPE, .summed = true);
		add(200, now + 8, now + 10, "main serve handle");
		if (round % 10)
			continue;
		add(200, now + 10, now + 74, "main serve k:do_poll", WAIT_CPU, .summed = true);
		now += 64;
	}
	add(100, 0, now, "main c:wait", WAIT_CHILD, STILL);
	const char *answer = solve(scene, GOES_ON);
	assert_non_null(strstr(answer, "39% of its time waiting for a CPU"));
	assert_null(strstr(answer, "stalls"));
}

TEST(a_shell_that_waits_for_a_cpu_is_no_idle_server)
{
	scene->names[1] = "sh";
	for (int child = 2; child <= 4; child++) {
		double now = 200 * (child - 2);
		scene->names[child] = "sleep";
		add(100, now, now + 5, "main spawn", WAIT_CPU);
		add(100 * child, now, now + 200, "main nap", WAIT_SLEEP, TIMER);
		add(100, now + 5, now + 200, "main reap", WAIT_CHILD, 100 * child);
	}
	assert_non_null(strstr(solve(scene, EXITS), "asleep in nap"));
}

TEST(a_phase_that_ran_alone_is_named)
{
	add(100, 0, 300, "main load");
	for (int tid = 101; tid <= 104; tid++)
		add(tid, 300, 500, "worker solve");
	add(100, 300, 500, "main c:join", WAIT_LOCK, 104);
	assert_string_equal(
		solve(scene, EXITS),
		"app: 100% of its time running, most in load\napp: for 300 ms, 60% of the time, one thread ran alone in load; the parallel part had 4 at work\n");
}

TEST(uneven_work_is_named)
{
	for (int tid = 101; tid <= 104; tid++)
		add(tid, 0, tid == 102 ? 270 : 10, "worker solve");
	add(100, 0, 270, "main c:join", WAIT_LOCK, 102);
	assert_non_null(strstr(solve(scene, EXITS), "1 of 4 threads had 90% of their CPU time"));
}

TEST(more_threads_than_cpus_are_counted)
{
	for (int tid = 100; tid < 104; tid++) {
		for (int now = tid - 100; now < 400; now += 4) {
			add(tid, now, now + 1, "main solve");
			add(tid, now + 1, now + 4, "main solve", WAIT_CPU);
		}
	}
	assert_non_null(strstr(solve(scene, EXITS), "4.0 threads were runnable, and got 1.0 CPUs"));
}

TEST(a_sum_of_short_waits_for_a_cpu_is_not_many_threads_at_once)
{
	for (int tid = 100; tid < 104; tid++) {
		for (int now = 16 * (tid - 100); now < 1900; now += 4) {
			add(tid, now, now + 1, "main solve");
			if ((now + 4) % 64 == 16 * (tid - 100))
				add(tid, now - 44, now + 4, "main solve", WAIT_CPU, .summed = true);
		}
	}
	solve(scene, EXITS);
	assert_in_range(10 * scene->summary.bottleneck.parallelism.runnable_threads, 38, 42);
}

TEST(tracing_hooks_are_not_billed_to_the_target)
{
	add(100, 0, 40, "main work");
	add(100, 40, 100, "main send k:schedule k:bpf_trace_run4 k:copy");
	assert_string_equal(solve(scene, EXITS), "app: 100% of its time running in work\n");
	assert_int_equal(scene->summary.spots.total_ns, ns(40));
	assert_int_equal(scene->summary.spots.hooks_ns, ns(60));
}

TEST(every_kind_of_core_counts_as_running)
{
	struct perf_event_attr cycles = {
		.type = PERF_TYPE_HARDWARE, .freq = 1, .sample_freq = 1000, .config = 4ULL << 32
	};
	recording_add_event(scene->recording, &cycles, "cpu_core/cycles/");
	recording_add_event(scene->recording, &(struct perf_event_attr){ PERF_TYPE_SOFTWARE },
			    WAIT_EVENT_NAME);
	cycles.config = 8ULL << 32;
	recording_add_event(scene->recording, &cycles, "cpu_atom/cycles/");
	add(100, 0, 30, "main first", .event = BIG_CORES);
	add(100, 30, 100, "main second", .event = LITTLE_CORES);
	assert_string_equal(solve(scene, EXITS), "app: 100% of its time running, most in second\n");
	assert_in_range(scene->summary.spots.total_ns, ns(99.9), ns(100.1));
}

TEST(without_a_clock_the_time_between_waits_is_running)
{
	struct perf_event_attr faults = { .type = PERF_TYPE_SOFTWARE,
					  .config = PERF_COUNT_SW_PAGE_FAULTS };
	recording_add_event(scene->recording, &faults, "page-faults");
	add(100, 0, 2, "main fill", WAIT_CPU);
	add(100, 2, 100, "main fill");
	assert_string_equal(solve(scene, EXITS),
			    "app: 98% of its time running; to see where, add -e cpu-clock\n");
}

#define SCENE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE(a_program_that_only_computes_gets_one_line),
		SCENE(time_that_is_spread_is_called_spread),
		SCENE(the_path_goes_through_the_thread_that_is_joined_last),
		SCENE(a_wait_for_a_mutex_is_no_join_though_its_holder_ends),
		SCENE(the_path_leaves_a_helper_where_the_join_began),
		SCENE(the_path_goes_through_a_child_and_back_to_its_parent),
		SCENE(time_in_children_is_told_with_the_function_that_waits_for_them),
		SCENE(the_path_leaves_a_helper_that_was_asked_to_end_the_process),
		SCENE(a_main_thread_that_collects_results_is_not_the_subject),
		SCENE(a_child_that_exits_does_not_stand_for_a_whole_server),
		SCENE(a_short_wait_is_followed_into_the_function_that_held_the_lock),
		SCENE(page_faults_are_named),
		SCENE(garbage_collection_is_named_with_what_set_it_off),
		SCENE(the_path_ends_in_a_thread_that_outlives_the_main_one),
		SCENE(threads_that_seem_to_wait_for_each_other_end_the_path),
		SCENE(the_runnable_end_of_a_wait_is_a_wait_for_a_cpu),
		SCENE(a_parked_main_thread_stands_for_the_threads_that_run),
		SCENE(a_wait_is_followed_down_the_chain),
		SCENE(a_wait_that_is_repeated_after_timeouts_is_followed),
		SCENE(a_function_that_different_waits_share_is_stepped_over),
		SCENE(one_wait_with_two_callers_stays_where_it_is),
		SCENE(slow_requests_are_explained_by_their_wait),
		SCENE(slow_requests_are_explained_by_the_code_that_only_they_run),
		SCENE(many_requests_in_a_row_are_not_a_slow_one),
		SCENE(a_sum_of_short_waits_is_not_a_stall),
		SCENE(a_shell_that_waits_for_a_cpu_is_no_idle_server),
		SCENE(a_phase_that_ran_alone_is_named),
		SCENE(uneven_work_is_named),
		SCENE(more_threads_than_cpus_are_counted),
		SCENE(a_sum_of_short_waits_for_a_cpu_is_not_many_threads_at_once),
		SCENE(tracing_hooks_are_not_billed_to_the_target),
		SCENE(every_kind_of_core_counts_as_running),
		SCENE(without_a_clock_the_time_between_waits_is_running),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
