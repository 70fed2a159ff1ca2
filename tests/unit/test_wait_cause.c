#include "unit.h"

#include "base/text.h"
#include "capture/bpf/wait_cause.h"

static unsigned clues(const char *frames)
{
	SCOPED(string_vector_deinit) string_vector names = { 0 };
	text_split(frames, ',', &names);
	unsigned found = 0;
	vector_for_each(name, &names)
		found |= wait_clues(*name);
	return found;
}

static void test_reasons(void **state)
{
	static const struct {
		const char *frames;
		enum wait_reason due;
	} stacks[] = {
		{ "schedule,futex_wait_queue,do_futex,__arm64_sys_futex", WAIT_LOCK },
		{ "hrtimer_nanosleep,__x64_sys_clock_nanosleep", WAIT_SLEEP },
		{ "schedule_hrtimeout_range_clock,do_epoll_wait", WAIT_PIPE },
		{ "__mutex_lock.constprop.0,anon_pipe_write,vfs_write", WAIT_PIPE },
		{ "jbd2_log_wait_commit [jbd2],ext4_sync_file [ext4]", WAIT_DISK },
		{ "io_schedule,filemap_fault,handle_mm_fault", WAIT_PAGE_FAULT },
		{ "do_wait,kernel_wait4", WAIT_CHILD },
		{ "wait_woken,n_tty_read,vfs_read", WAIT_OTHER },
		{ "0xffffffff81000000", WAIT_OTHER },
	};
	for (size_t i = 0; i < ARRAY_SIZE(stacks); i++)
		assert_int_equal(wait_reason_from(clues(stacks[i].frames), 0), stacks[i].due);
}

static void test_exit_of_a_child_explains_any_wait_for_a_signal(void **state)
{
	unsigned sleeper = clues("sigsuspend,__x64_sys_rt_sigsuspend");
	assert_int_equal(wait_reason_from(sleeper, clues("complete_signal,__x64_sys_kill")),
			 WAIT_SLEEP);
	assert_int_equal(wait_reason_from(sleeper, clues("do_notify_parent,do_exit")), WAIT_CHILD);
}

static void test_watching_no_descriptor_is_sleeping(void **state)
{
	unsigned select = clues("do_select,core_sys_select"), poll = clues("do_sys_poll");
	assert_int_equal(wait_reason_from(wait_clues_of_call(select, 0, 0x7000), 0), WAIT_SLEEP);
	assert_int_equal(wait_reason_from(wait_clues_of_call(select, 4, 0), 0), WAIT_PIPE);
	assert_int_equal(wait_reason_from(wait_clues_of_call(poll, 0x7000, 0), 0), WAIT_SLEEP);
	assert_int_equal(wait_reason_from(wait_clues_of_call(poll, 0x7000, 1), 0), WAIT_PIPE);
}

static void test_wakers(void **state)
{
	static const struct {
		const char *frames;
		enum waker_kind due;
	} stacks[] = {
		{ "try_to_wake_up,futex_wake,do_syscall_64", WAKER_THREAD },
		{ "hrtimer_wakeup,asm_sysvec_apic_timer_interrupt", WAKER_TIMER },
		{ "blk_mq_end_request,asm_common_interrupt", WAKER_INTERRUPT },
		{ "vring_interrupt [virtio_ring],el0_interrupt", WAKER_INTERRUPT },
		// Loopback, on top of its sender and not.
		{ "process_backlog,handle_softirqs,__local_bh_enable_ip,tcp_sendmsg",
		  WAKER_THREAD },
		{ "process_backlog,handle_softirqs,run_ksoftirqd", WAKER_INTERRUPT },
		{ "blk_complete_reqs,__do_softirq,__local_bh_enable_ip,tcp_sendmsg",
		  WAKER_INTERRUPT },
	};
	for (size_t i = 0; i < ARRAY_SIZE(stacks); i++)
		assert_int_equal(waker_kind_from(clues(stacks[i].frames)), stacks[i].due);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_reasons),
		cmocka_unit_test(test_exit_of_a_child_explains_any_wait_for_a_signal),
		cmocka_unit_test(test_watching_no_descriptor_is_sleeping),
		cmocka_unit_test(test_wakers),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
