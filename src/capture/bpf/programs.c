#include "capture/bpf/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>

#include "base/text.h"
#include "capture/bpf/rings.h"

#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"

static _Alignas(8) const unsigned char object_bytes[] = {
#include "capture/bpf/tracer.bpf.h"
};

static struct bpf_program *find(const struct programs *programs, const char *name)
{
	return bpf_object__find_program_by_name(programs->object, name);
}

static struct bpf_map *find_map(const struct programs *programs, const char *name)
{
	return bpf_object__find_map_by_name(programs->object, name);
}

int programs_map_fd(const struct programs *programs, const char *name)
{
	return bpf_map__fd(find_map(programs, name));
}

static struct error *explain_refusal(int errnum)
{
	if (errnum == EPERM)
		return error_hint(error_create(errnum, "cannot load BPF programs"),
				  "run as root, or with CAP_BPF and CAP_PERFMON");
	if (errnum == ENOMEM)
		return error_hint(error_create(errnum, "cannot make BPF rings"),
				  "free some memory, or raise the cgroup's limit");
	return error_hint(error_create(errnum, "this kernel does not take dwell's BPF programs"),
			  "they need Linux 5.18 or later, with BPF tracing");
}

// Finds the common obstacles before any time goes into reading the kernel's types.
static struct error *check_kernel(void)
{
	const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					    { .code = BPF_JMP | BPF_EXIT } };
	SCOPED(fd_release)
	int fd = bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, NULL, "GPL", nothing, ARRAY_SIZE(nothing),
			       NULL);
	if (fd < 0)
		return explain_refusal(-fd);
	if (access(KERNEL_TYPES, R_OK) != 0)
		return error_hint(error_create(errno, "the kernel has no BTF at " KERNEL_TYPES),
				  "use a kernel built with CONFIG_DEBUG_INFO_BTF");
	return NULL;
}

static void choose_programs(const struct programs *programs, const struct tracer_settings *settings)
{
	bool waits = settings->wait_threshold_ns;
	bool has_resume_tracepoint =
		waits && bpf_program__set_attach_target(find(programs, "on_resume"), 0,
							"sched_exit_tp") == 0;
	const struct {
		const char *name;
		bool needed;
	} choices[] = {
		{ "take_sample", settings->stacks },
		{ "filter_sample", !settings->stacks },
		{ "on_exit", counts_cpu_time(settings) },
		{ "on_free", counts_cpu_time(settings) },
		{ "on_switch", waits },
		{ "on_waking", waits },
		{ "on_resume", has_resume_tracepoint },
		{ "on_resume_probe", waits && !has_resume_tracepoint },
		{ "sweep", waits },
		{ "name_kernel_code", waits },
	};
	for (size_t i = 0; i < ARRAY_SIZE(choices); i++)
		bpf_program__set_autoload(find(programs, choices[i].name), choices[i].needed);
}

static void configure_maps(const struct programs *programs, const struct tracer_settings *settings,
			   const struct ring_layout *layout)
{
	const struct program_settings fixed = {
		.wait_threshold_ns = settings->wait_threshold_ns,
		.secret = layout->secret,
		.arena_size = layout->arena_size,
		.shared_ring = layout->possible_cpus,
		.everyone = settings->scope != TRACE_MARKED,
		.by_cgroup = settings->scope == TRACE_CGROUPS,
		.inherit = settings->inherit,
		.kernel_stacks = settings->kernel_stacks,
		.command_lines = settings->command_lines,
		.cgroup_ids = settings->tells_cgroups,
		.never_thin = settings->never_thin,
	};
	bpf_map__set_initial_value(find_map(programs, ".rodata.settings"), &fixed, sizeof fixed);
	bpf_map__set_value_size(find_map(programs, "arena"), layout->arena_size + ARENA_SLACK);
	bpf_map__set_max_entries(find_map(programs, "rings"), layout->possible_cpus + 1);
	bpf_map__set_max_entries(find_map(programs, "cgroups"), MAX(settings->cgroup_count, 1));
}

static struct error *choose_cgroups(const struct programs *programs,
				    const struct tracer_settings *settings)
{
	const bool chosen = true;
	for (size_t i = 0; i < settings->cgroup_count; i++)
		if (bpf_map_update_elem(programs_map_fd(programs, "cgroups"),
					&settings->cgroup_ids[i], &chosen, BPF_ANY))
			return error_create(errno, "cannot tell BPF about a cgroup");
	return NULL;
}

static int loaded_fd(const struct programs *programs, const char *name)
{
	const struct bpf_program *program = find(programs, name);
	return bpf_program__autoload(program) ? bpf_program__fd(program) : -1;
}

struct error *programs_load(struct programs *programs, const struct tracer_settings *settings,
			    const struct ring_layout *layout)
{
	libbpf_set_print(NULL);
	struct error *err = check_kernel();
	if (err)
		return err;
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "dwell");
	programs->object = bpf_object__open_mem(object_bytes, sizeof object_bytes, &options);
	if (!programs->object)
		return error_create(errno, "cannot open dwell's BPF programs");
	choose_programs(programs, settings);
	configure_maps(programs, settings, layout);
	int status = bpf_object__load(programs->object);
	if (status)
		return explain_refusal(-status);

	void *control = mmap(NULL, sizeof *programs->control, PROT_READ | PROT_WRITE, MAP_SHARED,
			     programs_map_fd(programs, ".bss"), 0);
	if (control == MAP_FAILED)
		return error_create(errno, "cannot map the BPF programs' variables");
	programs->control = control;
	programs->sample_fd =
		loaded_fd(programs, settings->stacks ? "take_sample" : "filter_sample");
	programs->name_fd = loaded_fd(programs, "name_kernel_code");
	LIBBPF_OPTS(bpf_test_run_opts, run);
	if (bpf_prog_test_run_opts(loaded_fd(programs, "locate_recorder"), &run))
		return explain_refusal(errno);
	return choose_cgroups(programs, settings);
}

static struct bpf_link *probe_resume(const struct bpf_program *program)
{
	// The compiler may have specialized the function, and then it renames it.
	static const char *const names[] = { "finish_task_switch.isra.0", "finish_task_switch",
					     "finish_task_switch.constprop.0" };
	struct bpf_link *link = NULL;
	for (size_t i = 0; !link && i < ARRAY_SIZE(names); i++)
		link = bpf_program__attach_kprobe(program, false, names[i]);
	return link;
}

// Sets *link_fd, if that is given.
static struct error *hook(struct programs *programs, const char *name, int *link_fd)
{
	if (link_fd)
		*link_fd = -1;
	const struct bpf_program *program = find(programs, name);
	if (!bpf_program__autoload(program))
		return NULL;
	bool is_probe = bpf_program__type(program) == BPF_PROG_TYPE_KPROBE;
	struct bpf_link *link = is_probe ? probe_resume(program) : bpf_program__attach(program);
	if (!link && is_probe)
		return error_hint(
			error_create(errno, "this kernel has no hook for the end of a wait"),
			"that takes Linux 6.16, or a kernel with kprobes");
	if (!link)
		return error_create(errno, "cannot attach to %s",
				    bpf_program__section_name(program));
	programs->hooks[programs->hook_count++] = link;
	if (link_fd)
		*link_fd = bpf_link__fd(link);
	return NULL;
}

struct error *programs_hook(struct programs *programs)
{
	// The switch hook goes after those that end a wait, so that it begins none that would be
	// missed.
	static const char *const names[] = { "on_resume", "on_resume_probe", "on_waking",
					     "on_switch", "on_fork",	     "on_exec",
					     "on_exit",	  "on_free" };
	struct error *err = NULL;
	for (size_t i = 0; !err && i < ARRAY_SIZE(names); i++)
		err = hook(programs, names[i], NULL);
	if (!err)
		err = hook(programs, "visit_task", &programs->visit_link_fd);
	return err ? err : hook(programs, "sweep", &programs->sweep_link_fd);
}

void programs_deinit(struct programs *programs)
{
	while (programs->hook_count)
		bpf_link__destroy(programs->hooks[--programs->hook_count]);
	if (programs->control)
		munmap(programs->control, sizeof *programs->control);
	bpf_object__close(programs->object);
}
