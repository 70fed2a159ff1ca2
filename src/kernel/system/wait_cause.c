#include "kernel/system/wait_cause.h"

#include <fnmatch.h>
#include <stdatomic.h>

#include "base/text.h"

// Functions come and go and get inlined, so most clues have several. A system call counts as the
// function "_sys_NAME".
static const struct {
	enum clue clue;
	const char *patterns;
} clue_table[] = {
	{ CLUE_TRACING, "0x* bpf_* __bpf_* __traceiter_* trace_* __trace_* kprobe_* ftrace_*" },

	{ CLUE_PAGE_FAULT, "*exc_page_fault do_user_addr_fault do_page_fault handle_mm_fault" },
	{ CLUE_CHILD, "do_wait kernel_wait* *_sys_wait4 *_sys_waitid *_sys_vfork kernel_clone "
		      "wait_for_vfork_done" },
	{ CLUE_PIPE,
	  "pipe_* anon_pipe_* fifo_open wait_for_partner eventfd_* sock_* sk_wait_data "
	  "sk_stream_wait_* unix_* inet_* inet6_* __skb_wait_for_more_packets *_sys_recv* "
	  "*_sys_sendto *_sys_send*msg *_sys_accept* *_sys_connect* ep_poll do_epoll_* "
	  "*_sys_epoll_*" },
	{ CLUE_SELECT, "do_select *_sys_select *_sys_pselect6" },
	{ CLUE_POLL, "*_sys_poll *_sys_ppoll poll_schedule_timeout" },
	{ CLUE_SLEEP,
	  "*nanosleep* common_nsleep* *_sys_pause *sigsuspend *sigtimedwait timerfd_read* msleep*" },
	{ CLUE_DISK,
	  "io_schedule* folio_wait_* wait_on_page_* __wait_on_buffer submit_bio_wait "
	  "vfs_fsync* *_sys_fsync *_sys_fdatasync *_sys_sync* *_sys_msync *_sys_io_*getevents "
	  "jbd2_* xlog_* balance_dirty_pages* wb_wait_for_completion rpc_wait_bit_killable" },
	{ CLUE_LOCK,
	  "*futex* rwsem_down_* down_read* down_write* mutex_lock* __mutex_lock* rt_mutex_* "
	  "*_sys_flock fcntl_setlk locks_lock_inode_wait *semtimedop *_sys_semop" },
	{ CLUE_STOPPED, "do_signal_stop ptrace_stop do_freezer_trap get_signal" },

	{ CLUE_TIMER, "hrtimer_wakeup hrtimer_interrupt __hrtimer_run_queues process_timeout "
		      "call_timer_fn run_timer_softirq" },
	{ CLUE_INTERRUPT, "*sysvec_* *common_interrupt el[01]_interrupt el[01][ht]_64_irq* "
			  "*irq_exit_rcu run_ksoftirqd do_idle" },
	{ CLUE_SOFTIRQ, "handle_softirqs __do_softirq do_softirq*" },
	{ CLUE_LOOPBACK, "process_backlog" },
	{ CLUE_CHILD_EXIT, "do_notify_parent" },
};

static bool matches_any(const char *patterns, const char *name)
{
	char pattern[64];
	for (const char *next = patterns; *next; next += strspn(next, " ")) {
		size_t length = strcspn(next, " ");
		text_copy(pattern, MIN(length + 1, sizeof pattern), next);
		if (fnmatch(pattern, name, 0) == 0)
			return true;
		next += length;
	}
	return false;
}

unsigned wait_clues(const char *function)
{
	// Without the compiler's ".isra.0" and the kernel's " [module]".
	SCOPED(memory_release) char *name = string_copy_n(function, strcspn(function, ". "));
	unsigned clues = 0;
	for (size_t i = 0; i < ARRAY_SIZE(clue_table); i++)
		if (matches_any(clue_table[i].patterns, name))
			clues |= clue_table[i].clue;
	return clues;
}

static unsigned syscall_clues(int64_t number)
{
	enum { KNOWN = 1 << 30 };
	static atomic_uint cache[SYSCALL_LIMIT];
	const char *name = syscall_name(number);
	if (name && !cache[number]) {
		SCOPED(memory_release) char *function = string_printf("_sys_%s", name);
		cache[number] = KNOWN | wait_clues(function);
	}
	return name ? cache[number] & ~KNOWN : 0;
}

enum wait_reason wait_reason_from(const struct wait_evidence *evidence)
{
	unsigned sleeper = evidence->clues | syscall_clues(evidence->syscall);
	// With no descriptor to watch, these are a way to sleep: on arm64, pause() is one of them.
	if (sleeper & (CLUE_SELECT | CLUE_POLL))
		sleeper |= (uint32_t)evidence->arguments[sleeper & CLUE_SELECT ? 0 : 1] ?
				   CLUE_PIPE :
				   CLUE_SLEEP;
	if (sleeper & CLUE_STOPPED)
		return WAIT_OTHER;
	// A page fault may wait for the disk, and a pipe for its own lock: the larger purpose wins.
	if (sleeper & CLUE_PAGE_FAULT)
		return WAIT_PAGE_FAULT;
	// Shells and make wait for their children in sigsuspend or select.
	if ((sleeper & CLUE_CHILD) || (evidence->waker_clues & CLUE_CHILD_EXIT))
		return WAIT_CHILD;
	if (sleeper & CLUE_PIPE)
		return WAIT_PIPE;
	if (sleeper & CLUE_DISK)
		return WAIT_DISK;
	if (sleeper & CLUE_SLEEP)
		return WAIT_SLEEP;
	return sleeper & CLUE_LOCK ? WAIT_LOCK : WAIT_OTHER;
}

enum waker_kind waker_kind_from(unsigned waker)
{
	if (waker & CLUE_TIMER)
		return WAKER_TIMER;
	// A packet sent over loopback is delivered in a softirq on top of its sender. Any other
	// softirq has nothing to do with the task beneath it.
	if ((waker & CLUE_INTERRUPT) || ((waker & CLUE_SOFTIRQ) && !(waker & CLUE_LOOPBACK)))
		return WAKER_INTERRUPT;
	return WAKER_THREAD;
}
