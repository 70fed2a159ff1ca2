// Profiles, tables, call trees and comparisons, from made-up samples in code without binaries.
#include "unit.h"

#include <math.h>

#include "analysis/diff/diff.h"
#include "analysis/table/call_tree.h"
#include "base/file.h"
#include "base/text.h"

enum { MAX_DEPTH = 12, FUNCTIONS = 7, SAMPLES = 400, PROCESSES = 3 };

struct fixture {
	struct recording *recording;
	struct profile *profile;
	uint64_t dice, time_ns;
};

static int set_up(void **state)
{
	struct fixture *fixture = *state = NEW(struct fixture);
	struct perf_event_attr clock = { .type = PERF_TYPE_SOFTWARE };
	fixture->recording = recording_create();
	recording_add_event(fixture->recording, &clock, "cpu-clock");
	recording_add_event(fixture->recording, &clock, WAIT_EVENT_NAME);
	fixture->profile =
		profile_create(fixture->recording, &(struct profile_settings){ .stacks = true });
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;
	profile_destroy(fixture->profile);
	recording_destroy(fixture->recording);
	free(fixture);
	return 0;
}

static double roll(struct fixture *fixture)
{
	return (double)(hash_mix(hash_mix(1, ++fixture->dice), 2) >> 11) / 0x1p53;
}

// Each letter is a function, root first; a leading '?' cuts the stack. `wait` may be NULL.
static void add(struct fixture *fixture, int32_t pid, const char *path, uint64_t period,
		const struct wait_fields *wait)
{
	struct frame frames[MAX_DEPTH] = { 0 };
	struct stack stack = { frames, 0, *path == '?' ? STACK_CUT_COPY : STACK_WHOLE };
	for (const char *at = path + strlen(path); at-- > path && *at != '?';) {
		uint8_t cpumode = *at == 'K' ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
		frames[stack.depth++] = (struct frame){ *at, *at, .cpumode = cpumode };
	}
	struct sample_fields fields = { .time_ns = ++fixture->time_ns };
	if (wait)
		fields.wait = *wait;
	struct sample sample = { .event = fixture->recording->events.items[wait != NULL],
				 .period = period,
				 .fields = &fields,
				 .task = { pid, pid, pid, "app" },
				 .leaf = frames[0],
				 .stack = stack };
	struct sink *sink = profile_as_sink(fixture->profile);
	assert_succeeds(sink->sample(sink, &sample));
}

static void tell(struct fixture *fixture, uint32_t type, int32_t pid, int32_t tid)
{
	struct side_record side = { .type = type,
				    .task = { pid, 1, tid, 1, .time_ns = ++fixture->time_ns } };
	struct sink *sink = profile_as_sink(fixture->profile);
	struct sideband_event sideband = { .side = &side, .task = { pid, tid, pid, "app" } };
	assert_succeeds(sink->sideband(sink, &sideband));
}

static struct table *make_table(struct fixture *fixture, struct table_settings settings)
{
	key_list_add(&settings.keys, KEY_SYMBOL);
	profile_name(fixture->profile, &(struct naming){ 0 });
	return table_create(fixture->profile, &settings);
}

static char letter_at(const struct profile *profile, uint32_t site)
{
	const char *name = profile_site_function(profile, site)->name;
	return *name == '[' ? '?' : (char)strtoul(name, NULL, 16);
}

static const struct table_row *row_of(const struct table *table, char letter)
{
	vector_for_each(row, &table->rows)
		if (letter_at(table->profile, row->site) == letter)
			return row;
	return NULL;
}

static void equal_stacks_are_stored_once(void **state)
{
	struct fixture *fixture = *state;
	static const char *const paths[] = {
		"abc", "abd", "?abc", "x", "ab", "abc", "?abc", "abd"
	};
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		add(fixture, 1, paths[i], 10, NULL);
	assert_int_equal(fixture->profile->entries.count, 5);
	assert_int_equal(fixture->profile->stacks.count, 1 + 4 + 4 + 1);
	SCOPED(table_release)
	struct table *table = make_table(fixture, (struct table_settings){ .children = true });
	assert_int_equal(row_of(table, '?')->sums->children.period, 20);
	assert_int_equal(row_of(table, 'c')->sums->self.count, 4);
}

// The weight of the tree's node at the end of `path`, whose letters are taken `step` apart.
static uint64_t weight_along(struct call_tree *tree, const struct profile *profile,
			     const char *path, ptrdiff_t step, size_t length)
{
	struct call_node *node = call_tree_root(tree);
	for (; length--; path += step) {
		struct call_node *child = node->children;
		while (letter_at(profile, child->site) != *path)
			assert_true(++child < node->children + node->child_count);
		call_tree_expand(tree, node = child);
	}
	return node->own.period;
}

// Sample i has the period i + 1, and the processes take turns. `paths` must be zeroed.
static void add_random_paths(struct fixture *fixture, char paths[SAMPLES][MAX_DEPTH])
{
	for (size_t i = 0; i < SAMPLES; i++) {
		for (size_t depth = 0; !depth || (depth < MAX_DEPTH - 1 && roll(fixture) < 0.7);)
			paths[i][depth++] = (char)('a' + roll(fixture) * FUNCTIONS);
		add(fixture, 1 + (int32_t)i % PROCESSES, paths[i], i + 1, NULL);
	}
}

static void threads_that_share_callers_keep_their_own_sums(void **state)
{
	struct fixture *fixture = *state;
	char paths[SAMPLES][MAX_DEPTH] = { 0 };
	add_random_paths(fixture, paths);
	struct table_settings settings = { .children = true };
	key_list_add(&settings.keys, KEY_PID);
	SCOPED(table_release) struct table *table = make_table(fixture, settings);
	assert_int_equal(table->rows.count, PROCESSES * FUNCTIONS);
	vector_for_each(row, &table->rows) {
		uint64_t inside = 0;
		for (size_t i = row->cells[0].number - 1; i < SAMPLES; i += PROCESSES)
			inside += strchr(paths[i], letter_at(fixture->profile, row->site)) ? i + 1 :
											     0;
		assert_int_equal(row->sums->children.period, inside);
	}
}

static void rows_and_trees_agree_with_the_samples(void **state)
{
	struct fixture *fixture = *state;
	char paths[SAMPLES][MAX_DEPTH] = { 0 };
	add_random_paths(fixture, paths);
	SCOPED(table_release)
	struct table *table =
		make_table(fixture, (struct table_settings){ .children = true, .trees = true });
	assert_int_equal(table->rows.count, FUNCTIONS);
	vector_for_each(row, &table->rows) {
		char letter = letter_at(fixture->profile, row->site);
		SCOPED(call_tree_release)
		struct call_tree *callees =
			call_tree_create(table, row, &(struct call_tree_settings){ 0 });
		SCOPED(call_tree_release)
		struct call_tree *callers = call_tree_create(
			table, row, &(struct call_tree_settings){ .callers = true });
		uint64_t inside = 0;
		for (size_t i = 0; i < SAMPLES; i++) {
			const char *outer = strchr(paths[i], letter),
				   *inner = strrchr(paths[i], letter);
			if (!outer)
				continue;
			size_t above = inner - paths[i] + 1;
			uint64_t down = 0, up = 0;
			for (size_t j = 0; j < SAMPLES; j++) {
				const char *other = strchr(paths[j], letter);
				down += other && strcmp(other, outer) == 0 ? j + 1 : 0;
				up += strrchr(paths[j], letter) == paths[j] + above - 1 &&
						      strncmp(paths[j], paths[i], above) == 0 ?
					      j + 1 :
					      0;
			}
			inside += i + 1;
			assert_int_equal(
				weight_along(callees, table->profile, outer, 1, strlen(outer)),
				down);
			assert_int_equal(weight_along(callers, table->profile, inner, -1, above),
					 up);
		}
		assert_int_equal(row->sums->children.period, inside);
		SCOPED(vector_release) u32_vector entries = { 0 };
		table_row_entries(table, row, &entries);
		vector_for_each(id, &entries)
			inside -= fixture->profile->entries.items[*id].period;
		assert_int_equal(inside, 0);
	}
}

static void wall_time_is_running_blocked_and_queued(void **state)
{
	struct fixture *fixture = *state;
	add(fixture, 1, "ab", 100, NULL);
	add(fixture, 1, "acK", 50, &(struct wait_fields){ .reason = WAIT_LOCK, .runqueue_ns = 8 });
	add(fixture, 2, "abK", 30, &(struct wait_fields){ .reason = WAIT_CPU });
	struct table_settings settings = { .wall = true,
					   .children = true,
					   .waits_end_in_user = true };
	SCOPED(table_release) struct table *table = make_table(fixture, settings);
	assert_memory_equal(&row_of(table, 'a')->sums->children,
			    (&(struct weight){ 3, 180, 42, 38 }), sizeof(struct weight));
	assert_int_equal(row_of(table, 'c')->sums->self.period, 50);
	assert_null(row_of(table, 'K'));

	settings.one_thread = settings.relative = true;
	settings.tid = 2;
	SCOPED(table_release) struct table *zoomed = make_table(fixture, settings);
	assert_int_equal(zoomed->columns.items->total.period, 30);
	assert_null(row_of(zoomed, 'c'));
}

static void a_process_lasts_until_its_last_thread_ends(void **state)
{
	struct fixture *fixture = *state;
	add(fixture, 1, "a", 1, NULL);
	tell(fixture, PERF_RECORD_FORK, 2, 2);
	tell(fixture, PERF_RECORD_EXIT, 2, 2);
	tell(fixture, PERF_RECORD_EXIT, 2, 3);
	tell(fixture, PERF_RECORD_EXIT, 1, 4);
	add(fixture, 1, "a", 1, NULL);
	profile_name(fixture->profile, &(struct naming){ 0 });
	const struct profile_process *processes = fixture->profile->processes.items;
	assert_int_equal(processes[1].end_ns, 6);
	assert_int_equal(processes[2].parent, 1);
	assert_int_equal(processes[2].start_ns, 2);
	assert_int_equal(processes[2].end_ns, 4);
}

static void a_fading_profile_stays_small(void **state)
{
	struct fixture *fixture = *state;
	for (int32_t pid = 2; pid < 2000; pid++) {
		add(fixture, 1, "ab", 1000, NULL);
		add(fixture, pid,
		    (char[]){ 'a', (char)('c' + pid % 20), (char)('c' + pid / 20 % 20), 0 }, 1000,
		    NULL);
		tell(fixture, PERF_RECORD_EXIT, pid, pid);
		SCOPED(profile_release) struct profile *old = fixture->profile;
		fixture->profile = profile_create_faded(old, 0.5);
	}
	assert_in_range(fixture->profile->processes.count, 3, 6);
	assert_in_range(fixture->profile->stacks.count, 4, 11);
	SCOPED(table_release)
	struct table *table = make_table(fixture, (struct table_settings){ 0 });
	assert_in_range(row_of(table, 'b')->sums->self.period, 990, 1000);
	assert_int_equal(table->columns.items->total.period, 999 + 500 + 250 + 125);
}

enum { DIFF_ROWS = 60, DIFF_RUNS = 300 };

// A program whose Nth function takes 1/N as long as the first, which takes 21%.
struct simulation {
	size_t samples[2];
	double period_spread; // Periods are log-uniform over this many powers of e.
	double first_slowed; // In the second recording.
};

static void simulate_side(struct fixture *fixture, const struct simulation *simulation, size_t side,
			  struct diff_part parts[DIFF_ROWS + 1])
{
	double bounds[DIFF_ROWS] = { side ? 1 + simulation->first_slowed : 1 };
	for (size_t row = 1; row < DIFF_ROWS; row++)
		bounds[row] = bounds[row - 1] + 1 / (double)(row + 1);
	for (size_t i = 0; i < simulation->samples[side]; i++) {
		double where = roll(fixture) * bounds[DIFF_ROWS - 1];
		double period = exp(roll(fixture) * simulation->period_spread);
		size_t row = 0;
		while (bounds[row] < where)
			row++;
		parts[row].period += period;
		parts[row].squares += period * period;
		parts[DIFF_ROWS].period += period;
		parts[DIFF_ROWS].squares += period * period;
	}
}

// In how many runs any of the first `rows` is flagged.
static unsigned count_flagged(struct fixture *fixture, struct simulation simulation, size_t rows)
{
	unsigned flagged = 0;
	for (unsigned run = 0; run < DIFF_RUNS; run++) {
		struct diff_part parts[2][DIFF_ROWS + 1] = { 0 };
		simulate_side(fixture, &simulation, 0, parts[0]);
		simulate_side(fixture, &simulation, 1, parts[1]);
		bool any = false;
		for (size_t row = 0; row < rows; row++)
			any |= diff_judge(parts[0][row], parts[0][DIFF_ROWS], parts[1][row],
					  parts[1][DIFF_ROWS], 1)
				       .real;
		flagged += any;
	}
	print_message("%zu and %zu samples, spread %g, slowed %g: %u of %d flagged\n",
		      simulation.samples[0], simulation.samples[1], simulation.period_spread,
		      simulation.first_slowed, flagged, DIFF_RUNS);
	return flagged;
}

static void one_program_differs_from_itself_in_one_run_of_twenty_at_most(void **state)
{
	static const struct simulation simulations[] = {
		{ { 30, 30 } },	     { { 4000, 4000 } },    { { 100, 8000 } },
		{ { 300, 300 }, 5 }, { { 4000, 4000 }, 5 }, { { 500, 4000 }, 15 },
	};
	for (size_t i = 0; i < ARRAY_SIZE(simulations); i++)
		assert_in_range(count_flagged(*state, simulations[i], DIFF_ROWS), 0,
				DIFF_RUNS / 20);
}

static void a_function_that_is_a_fifth_slower_is_flagged(void **state)
{
	struct simulation three_seconds = { { 12000, 12000 }, 0, 0.2 };
	assert_in_range(count_flagged(*state, three_seconds, 1), DIFF_RUNS * 19 / 20, DIFF_RUNS);
}

// The page's script is held against the same file.
static void the_noise_test_gives_the_margins_of_the_shared_vectors(void **state)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	assert_succeeds(file_read("vectors/noise.txt", 1 << 16, &text));
	struct lines lines = lines_make(&text);
	size_t rows = 0;
	for (char *line; (line = lines_next(&lines));) {
		double v[10];
		if (*line == '#')
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(v); i++)
			v[i] = strtod(line, &line);
		if (!rows++) {
			assert_true(v[0] == DIFF_FALSE_ALARMS && v[1] == DIFF_DRIFT);
			continue;
		}
		struct diff_verdict verdict = diff_judge(
			(struct diff_part){ v[0], v[1] }, (struct diff_part){ v[2], v[3] },
			(struct diff_part){ v[4], v[5] }, (struct diff_part){ v[6], v[7] }, v[8]);
		assert_true(fabs(verdict.margin - v[9]) < 1e-6);
	}
	assert_true(rows > 1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(equal_stacks_are_stored_once),
		TEST(threads_that_share_callers_keep_their_own_sums),
		TEST(rows_and_trees_agree_with_the_samples),
		TEST(wall_time_is_running_blocked_and_queued),
		TEST(a_process_lasts_until_its_last_thread_ends),
		TEST(a_fading_profile_stays_small),
		TEST(one_program_differs_from_itself_in_one_run_of_twenty_at_most),
		TEST(the_noise_test_gives_the_margins_of_the_shared_vectors),
		TEST(a_function_that_is_a_fifth_slower_is_flagged),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
