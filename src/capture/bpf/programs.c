#include "capture/bpf/programs.h"

#include <bpf/bpf.h>

#include "kernel/system/features.h"

#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"
#define SEE_LOG "'dwell doctor -v' shows libbpf's log"

// libbpf's callback takes no context.
static _Thread_local struct buffer *libbpf_log;

static int keep_log(enum libbpf_print_level level, const char *format, va_list arguments)
{
	SCOPED(memory_release) char *text = NULL;
	if (libbpf_log && level != LIBBPF_DEBUG && vasprintf(&text, format, arguments) >= 0)
		buffer_put_text(libbpf_log, text);
	return 0;
}

void programs_log_to(struct buffer *log)
{
	libbpf_log = log;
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
			  "they need Linux 6.0 or later, with BPF tracing; " SEE_LOG);
}

// Finds the common obstacles before any time goes into reading the kernel's types.
static struct error *check_kernel(const struct tracer_settings *settings)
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
	struct utsname kernel;
	if (tracer_copies_stacks(settings) && uname(&kernel) == 0 &&
	    kernel_usercopy_may_deadlock(&kernel) &&
	    libbpf_find_vmlinux_btf_id("__check_object_size", BPF_TRACE_FENTRY) > 0)
		return error_hint(
			error_create(0,
				     "copying stacks in BPF can freeze this kernel, which is built "
				     "with CONFIG_HARDENED_USERCOPY"),
			"that is fixed in Linux 6.1.36, 6.3.10 and 6.4");
	return NULL;
}

static void choose_programs(struct dwell_tracer *bpf, const struct tracer_settings *settings)
{
	bool waits = settings->wait_threshold_ns;
	bool has_resume_tracepoint =
		waits &&
		bpf_program__set_attach_target(bpf->progs.on_resume, 0, "sched_exit_tp") == 0;
	bpf_program__set_autoload(bpf->progs.take_sample, settings->stacks);
	bpf_program__set_autoload(bpf->progs.filter_sample, !settings->stacks);
	bpf_program__set_autoload(bpf->progs.take_heap_fault, settings->heap);
	bpf_program__set_autoload(bpf->progs.on_exit, counts_cpu_time(settings));
	bpf_program__set_autoload(bpf->progs.on_free, counts_cpu_time(settings));
	bpf_program__set_autoload(bpf->progs.on_switch, waits);
	bpf_program__set_autoload(bpf->progs.on_waking, waits);
	bpf_program__set_autoload(bpf->progs.on_resume, has_resume_tracepoint);
	bpf_program__set_autoload(bpf->progs.on_resume_probe, waits && !has_resume_tracepoint);
	bpf_program__set_autoload(bpf->progs.sweep, waits);
	bpf_program__set_autoload(bpf->progs.name_kernel_code, waits);
}

static void configure(struct dwell_tracer *bpf, const struct tracer_settings *settings,
		      const struct ring_layout *layout)
{
	bpf->rodata->settings = (struct program_settings){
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
		.paces_waits = settings->paces_waits,
		.scheduler_time = settings->scheduler_time,
	};
	memcpy(bpf->rodata->settings.operands, syscall_operands, sizeof syscall_operands);
	bpf_map__set_value_size(bpf->maps.arena, layout->arena_size + ARENA_SLACK);
	bpf_map__set_max_entries(bpf->maps.rings, layout->possible_cpus + 1);
	bpf_map__set_max_entries(bpf->maps.cgroups, MAX(settings->cgroup_count, 1));
}

static struct error *choose_cgroups(struct dwell_tracer *bpf,
				    const struct tracer_settings *settings)
{
	const bool chosen = true;
	for (size_t i = 0; i < settings->cgroup_count; i++)
		if (bpf_map__update_elem(bpf->maps.cgroups, &settings->cgroup_ids[i],
					 sizeof *settings->cgroup_ids, &chosen, sizeof chosen,
					 BPF_ANY))
			return error_create(errno, "cannot tell BPF about a cgroup");
	return NULL;
}

static struct error *load(const struct tracer_settings *settings, const struct ring_layout *layout,
			  struct dwell_tracer **out)
{
	struct dwell_tracer *bpf = *out = dwell_tracer__open();
	if (!bpf)
		return error_create(errno, "cannot open dwell's BPF programs");
	choose_programs(bpf, settings);
	configure(bpf, settings, layout);
	LIBBPF_OPTS(bpf_test_run_opts, run);
	if (dwell_tracer__load(bpf) ||
	    bpf_prog_test_run_opts(bpf_program__fd(bpf->progs.locate_recorder), &run))
		return explain_refusal(errno);
	return choose_cgroups(bpf, settings);
}

struct error *programs_load(const struct tracer_settings *settings,
			    const struct ring_layout *layout, struct dwell_tracer **out)
{
	libbpf_set_print(keep_log);
	libbpf_log = settings->log;
	struct error *err = check_kernel(settings);
	if (!err)
		err = load(settings, layout, out);
	libbpf_log = NULL;
	return err;
}

static struct error *probe_resume(struct dwell_tracer *bpf)
{
	// The compiler may have specialized the function, and then it renames it.
	static const char *const names[] = { "finish_task_switch.isra.0", "finish_task_switch",
					     "finish_task_switch.constprop.0" };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if ((bpf->links.on_resume_probe = bpf_program__attach_kprobe(
			     bpf->progs.on_resume_probe, false, names[i])))
			return NULL;
	return error_hint(error_create(errno, "this kernel has no hook for the end of a wait"),
			  "that takes Linux 6.16, or a kernel with kprobes");
}

static bool attach_hooks(struct dwell_tracer *bpf)
{
	// The switch hook goes after those that end a wait, so that it begins none that would be
	// missed.
	bpf_program__set_autoattach(bpf->progs.on_switch, false);
	return dwell_tracer__attach(bpf) == 0 &&
	       (!bpf_program__autoload(bpf->progs.on_switch) ||
		(bpf->links.on_switch = bpf_program__attach(bpf->progs.on_switch)));
}

struct error *programs_attach(struct dwell_tracer *bpf, const struct tracer_settings *settings)
{
	libbpf_log = settings->log;
	struct error *err =
		bpf_program__autoload(bpf->progs.on_resume_probe) ? probe_resume(bpf) : NULL;
	if (!err && !attach_hooks(bpf))
		err = error_hint(error_create(errno, "cannot attach dwell's BPF programs"),
				 SEE_LOG);
	libbpf_log = NULL;
	return err;
}

int programs_share_maps(const struct dwell_tracer *tracer, struct bpf_object *object)
{
	struct bpf_map *map;
	bpf_object__for_each_map(map, object)
	{
		// The map of a section is named after its object too.
		const char *name = bpf_map__name(map);
		const struct bpf_map *shared =
			bpf_object__find_map_by_name(tracer->obj, strchr(name, '.') ?: name);
		int status = 0;
		if (shared == tracer->maps.rodata)
			status = bpf_map__set_initial_value(map, &tracer->rodata->settings,
							    sizeof tracer->rodata->settings);
		else if (shared)
			status = bpf_map__reuse_fd(map, bpf_map__fd(shared));
		if (status)
			return status;
	}
	return 0;
}
