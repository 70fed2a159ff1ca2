// The little of the kernel that the programs use. libbpf moves each field access to where the
// running kernel has that field, so no kernel header is needed to build.
#pragma once

#include "capture/bpf/abi.h"

typedef uint8_t __u8;
typedef uint16_t __u16, __be16;
typedef uint32_t __u32, __be32, __wsum;
typedef unsigned long long __u64;
typedef int32_t __s32;
typedef long long __s64;

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define READ_ONCE(place) (*(volatile __typeof__(place) *)&(place))
#define WRITE_ONCE(place, value) (READ_ONCE(place) = (value))
#define EXCHANGE(place, value) __sync_lock_test_and_set(&(place), value)
#define INLINE static __always_inline
// The verifier goes through such a function once, and not once for each path that reaches it, which
// makes loading many times faster. It takes numbers and pointers to plain data, and returns a
// number.
#define VERIFIED_ONCE __noinline

enum {
	MAP_HASH = 1,
	MAP_ARRAY = 2,
	MAP_PROG_ARRAY = 3,
	MAP_PERF_EVENT_ARRAY = 4,
	MAP_PERCPU_ARRAY = 6,
	MAP_TASK_STORAGE = 29,
	MAP_NO_PREALLOC = 1 << 0,
	MAP_MMAPABLE = 1 << 10,
	STORAGE_CREATE = 1,
};
#define CURRENT_CPU 0xffffffffULL

enum { TASK_RUNNING = 0, TASK_TRACED = 8, PF_KTHREAD = 0x200000 };

#ifdef __x86_64__
struct user_registers {
	uint64_t r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax;
	uint64_t ip, cs, flags, sp, ss;
};
#else
struct user_registers {
	uint64_t x[31], sp, ip, pstate;
};
#endif

struct sample_context {
	struct user_registers regs; // Where the event struck, which may be in the kernel.
	uint64_t period, addr;
};

struct task_iteration {
	void *meta;
	struct task_struct *task; // NULL at the end.
};

struct pid_number { // struct upid
	int32_t number;
	uint64_t namespace;
};

enum cgroup_subsys_id { perf_event_cgrp_id };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct upid {
	int nr;
};

struct hlist_node {
	struct hlist_node *next;
};

struct hlist_head {
	struct hlist_node *first;
};

struct pid {
	unsigned level;
	struct hlist_head tasks[1];
	struct upid numbers[1];
};

struct kernfs_node {
	uint64_t id;
	const char *name;
};

struct cgroup {
	struct kernfs_node *kn;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct hrtimer {
	int64_t _softexpires;
};

struct cfs_bandwidth {
	int64_t period;
	struct hrtimer period_timer;
	uint64_t throttled_time;
};

struct task_group {
	struct cgroup_subsys_state css;
	struct task_group *parent;
	struct cfs_bandwidth cfs_bandwidth;
};

struct css_set {
	struct cgroup_subsys_state *subsys[1];
};

struct vm_area_struct {
	unsigned long vm_start, vm_end;
};

#ifdef __aarch64__
struct pt_regs {
	uint64_t orig_x0;
	int32_t syscallno;
};
#endif

struct return_instance {
	unsigned long stack, orig_ret_vaddr;
	struct return_instance *next;
};

struct uprobe_task {
	struct return_instance *return_instances;
	struct uprobe *active_uprobe;
	unsigned long vaddr;
};

struct xol_area {
	unsigned long vaddr;
};

struct uprobes_state {
	struct xol_area *xol_area;
};

struct mm_struct {
	unsigned long exec_vm, start_code, end_code, start_stack, arg_start, arg_end;
	struct uprobes_state uprobes_state;
};

struct sched_entity {
	uint64_t sum_exec_runtime, prev_sum_exec_runtime;
};

struct thread_struct {
#ifdef __x86_64__
	unsigned long fsbase;
#else
	struct {
		unsigned long tp_value;
	} uw;
#endif
};

struct task_struct {
	unsigned __state, flags, ptrace;
	int on_cpu; // A byte in newer kernels, so it is read as a bit field.
	int exit_state, tgid;
	unsigned in_iowait : 1;
	char comm[TASK_NAME_SIZE];
	unsigned long sas_ss_sp, sas_ss_size;
	struct sched_entity se;
	struct mm_struct *mm;
	struct task_struct *parent, *group_leader;
	struct pid *thread_pid;
	struct hlist_node pid_links[1];
	struct fs_struct *fs;
	struct files_struct *files;
	struct task_group *sched_task_group;
	struct css_set *cgroups;
	struct uprobe_task *utask;
	struct bpf_local_storage *bpf_storage;
	struct thread_struct thread;
};

#pragma clang attribute pop
