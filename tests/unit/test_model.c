#include "unit.h"

#include "binary/binary_set.h"
#include "model/threads.h"

// NULL for 0.
static struct binary *binary_number(unsigned number)
{
	static const struct recording recording;
	static struct binary_set *binaries;
	if (!binaries)
		binaries = binary_set_create(&(struct binary_settings){ 0 }, &recording, NULL);
	char path[32];
	snprintf(path, sizeof path, "/%u", number);
	return number ? binary_set_get(binaries, &(struct binary_desc){ BINARY_ELF, path }) : NULL;
}

enum { PAGES = 256 };

struct snapshot {
	struct mapping_tree *tree;
	struct mapping pages[PAGES];
};

static void assert_agrees(const struct snapshot *snapshot)
{
	size_t runs = 0;
	for (uint64_t page = 0; page < PAGES; page++) {
		const struct mapping *found = mapping_tree_find(snapshot->tree, page);
		const struct mapping *expected = &snapshot->pages[page];
		assert_ptr_equal(found ? found->binary : NULL, expected->binary);
		if (!found)
			continue;
		assert_int_equal(mapping_offset(found, page), mapping_offset(expected, page));
		runs += !page || expected[-1].binary != expected->binary ||
			mapping_offset(&expected[-1], page) != mapping_offset(expected, page);
	}
	assert_int_equal(mapping_tree_count(snapshot->tree), runs);
}

static void mappings_agree_with_a_page_table_and_earlier_sets_stay(void **state)
{
	struct snapshot now = { 0 }, earlier = { 0 };
	unsigned seed = 1;
	for (uint64_t step = 1; step < 5000; step++) {
		struct mapping mapping = { .start = rand_r(&seed) % PAGES };
		uint64_t size = rand_r(&seed) % (step % 200 ? 6 : PAGES);
		mapping.end = MIN(mapping.start + size, PAGES);
		mapping.offset = mapping.start + rand_r(&seed) % 2;
		mapping.binary = binary_number(rand_r(&seed) % 3);
		now.tree = mapping_tree_map(now.tree, mapping);
		for (uint64_t page = mapping.start; page < mapping.end; page++)
			now.pages[page] = mapping;
		assert_agrees(&now);
		assert_agrees(&earlier);
		if (step % 7 == 0) {
			mapping_tree_drop(earlier.tree);
			earlier = now;
			mapping_tree_hold(earlier.tree);
		}
	}
	mapping_tree_drop(now.tree);
	mapping_tree_drop(earlier.tree);
}

static void the_cache_follows_a_space_that_changes(void **state)
{
	enum { MAPPINGS = 1000 };
	struct mapping_cache cache = { 0 };
	struct address_space *space = NULL;
	for (uint64_t step = 0; step < 2 * (uint64_t)MAPPINGS; step++) {
		uint64_t start = step % MAPPINGS * 2;
		struct mapping mapping = { start, start + 1, 0, binary_number(1 + step) };
		address_space_edit(&space, step + 1);
		space->mappings = mapping_tree_map(space->mappings, mapping);
		for (int repeat = 0; repeat < 2; repeat++) {
			assert_ptr_equal(mapping_cache_find(&cache, space, start)->binary,
					 mapping.binary);
			assert_null(mapping_cache_find(&cache, space, start + 1));
		}
	}
	assert_non_null(cache.by_address);
	mapping_cache_deinit(&cache);
	address_space_drop(space);
}

static void map_page(struct thread *thread, uint64_t page)
{
	struct address_space *space = address_space_edit(&thread->process->space, page + 1);
	space->mappings = mapping_tree_map(space->mappings,
					   (struct mapping){ page, page + 1, 0, binary_number(1) });
}

static struct thread *fork_task(struct threads *threads, int32_t pid, int32_t tid, int32_t parent)
{
	return threads_fork(threads, &(struct task_record){ pid, parent, tid, parent });
}

static void exit_task(struct threads *threads, int32_t pid, int32_t tid)
{
	threads_exit(threads, &(struct task_record){ .pid = pid, .tid = tid });
}

static void a_child_inherits_and_then_diverges(void **state)
{
	SCOPED(threads_deinit) struct threads threads = { 0 };
	struct thread *parent = threads_rename(&threads, &(struct comm_record){ 1, 1, true, "sh" });
	map_page(parent, 10);
	struct thread *child = fork_task(&threads, 2, 2, 1);
	map_page(child, 20);
	assert_string_equal(child->comm, "sh");
	assert_non_null(address_space_find(child->process->space, 10));
	assert_null(address_space_find(parent->process->space, 20));
}

static void exec_from_a_thread_leaves_one_thread(void **state)
{
	SCOPED(threads_deinit) struct threads threads = { 0 };
	struct thread *first = threads_get(&threads, 1, 1);
	map_page(first, 10);
	uint32_t serial = first->process->serial;
	fork_task(&threads, 1, 2, 1);
	exit_task(&threads, 1, 1);
	struct thread *after = threads_rename(&threads, &(struct comm_record){ 1, 1, true, "new" });
	assert_int_equal(after->process->serial, serial);
	assert_ptr_equal(after->process->living, after);
	assert_null(after->next);
	assert_int_equal(after->death, 0);
	assert_null(address_space_find(after->process->space, 10));
}

static void the_dead_are_forgotten_and_survivors_keep_their_mappings(void **state)
{
	SCOPED(threads_deinit) struct threads threads = { 0 };
	map_page(threads_get(&threads, 1, 1), 10);
	fork_task(&threads, 1, 2, 1);
	exit_task(&threads, 1, 1);
	for (int32_t pid = 10; pid < 100000; pid++) {
		fork_task(&threads, pid, pid, 1);
		exit_task(&threads, pid, pid);
	}
	assert_in_range(threads.by_tid.count, 1, REMEMBERED_DEAD + 1);
	assert_in_range(threads.processes.count, 1, REMEMBERED_DEAD + 1);
	assert_non_null(address_space_find(threads_get(&threads, 1, 2)->process->space, 10));
}

static void a_reused_pid_is_another_process(void **state)
{
	SCOPED(threads_deinit) struct threads threads = { 0 };
	struct thread *earlier = fork_task(&threads, 2, 2, 1);
	uint32_t serial = earlier->process->serial;
	map_page(earlier, 10);
	exit_task(&threads, 2, 2);
	struct thread *later = fork_task(&threads, 2, 2, 1);
	assert_int_not_equal(later->process->serial, serial);
	assert_null(address_space_find(later->process->space, 10));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(mappings_agree_with_a_page_table_and_earlier_sets_stay),
		cmocka_unit_test(the_cache_follows_a_space_that_changes),
		cmocka_unit_test(a_child_inherits_and_then_diverges),
		cmocka_unit_test(exec_from_a_thread_leaves_one_thread),
		cmocka_unit_test(the_dead_are_forgotten_and_survivors_keep_their_mappings),
		cmocka_unit_test(a_reused_pid_is_another_process),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
