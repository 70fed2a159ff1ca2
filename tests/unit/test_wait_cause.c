#include "unit.h"

#include <sys/syscall.h>

#include "base/text.h"
#include "kernel/system/wait_cause.h"

static unsigned clues(const char *frames)
{
	SCOPED(string_vector_deinit) string_vector names = { 0 };
	text_split(frames, ',', &names);
	unsigned found = 0;
	vector_for_each(name, &names)
		found |= wait_clues(*name);
	return found;
}

static enum wait_reason reason(const char *frames, const char *waker_frames)
{
	return wait_reason_from(&(struct wait_evidence){ NO_SYSCALL, .clues = clues(frames),
							 .waker_clues = clues(waker_frames) });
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
		assert_int_equal(reason(stacks[i].frames, ""), stacks[i].due);
}

static void test_exit_of_a_child_explains_any_wait_for_a_signal(void **state)
{
	const char *sleeper = "sigsuspend,__x64_sys_rt_sigsuspend";
	assert_int_equal(reason(sleeper, "complete_signal,__x64_sys_kill"), WAIT_SLEEP);
	assert_int_equal(reason(sleeper, "do_notify_parent,do_exit"), WAIT_CHILD);
}

static void test_a_call_has_one_reason_with_its_stack_and_without(void **state)
{
	static const struct {
		struct wait_evidence call;
		const char *frames;
		enum wait_reason due;
	} calls[] = {
		{ { SYS_pselect6, { 0, 0x7000 } }, "do_select,core_sys_select", WAIT_SLEEP },
		{ { SYS_pselect6, { 4, 0 } }, "poll_schedule_timeout,do_select", WAIT_PIPE },
		{ { SYS_ppoll, { 0x7000, 0 } }, "do_sys_poll", WAIT_SLEEP },
		{ { SYS_ppoll, { 0x7000, 1 } }, "do_sys_poll", WAIT_PIPE },
		{ { SYS_rt_sigtimedwait }, "do_sigtimedwait", WAIT_SLEEP },
		{ { SYS_recvmmsg }, "__skb_wait_for_more_packets", WAIT_PIPE },
		{ { SYS_syncfs }, "wb_wait_for_completion", WAIT_DISK },
		{ { SYS_semop }, "__do_semtimedop", WAIT_LOCK },
		{ { SYS_waitid }, "do_wait", WAIT_CHILD },
	};
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		struct wait_evidence evidence = calls[i].call;
		assert_int_equal(wait_reason_from(&evidence), calls[i].due);
		evidence.clues = clues(calls[i].frames);
		assert_int_equal(wait_reason_from(&evidence), calls[i].due);
		evidence.clues = clues("do_signal_stop");
		assert_int_equal(wait_reason_from(&evidence), WAIT_OTHER);
	}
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
		cmocka_unit_test(test_a_call_has_one_reason_with_its_stack_and_without),
		cmocka_unit_test(test_wakers),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
