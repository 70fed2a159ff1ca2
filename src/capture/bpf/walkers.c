#include "capture/bpf/walkers.h"

#include <bpf/bpf.h>
#include <sys/syscall.h>

#include "base/text.h"
#include "capture/bpf/programs.h"

// Defines walker_objects[], in the order of their WALKER_INDEX.
#include "capture/bpf/walker_objects.h"

_Static_assert(ARRAY_SIZE(walker_objects) <= MAX_WALKERS, "each walker has a slot");

void walkers_deinit(struct walkers *walkers)
{
	for (size_t i = 0; i < MAX_WALKERS; i++) {
		bpf_link__destroy(walkers->each[i].sweep);
		bpf_object__close(walkers->each[i].object);
	}
}

static int attach_sweep(struct loaded_walker *walker, const struct bpf_program *program)
{
	struct bpf_link *link = bpf_program__attach(program);
	walker->sweep = link;
	return link ? 0 : -errno;
}

// Returns 0, or a negative errno value.
static int load(struct walkers *walkers, uint32_t index)
{
	struct loaded_walker *walker = &walkers->each[index];
	const struct dwell_tracer *tracer = walkers->tracer;
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = bpf_object__name(tracer->obj));
	walker->object = bpf_object__open_mem(walker_objects[index].bytes,
					      walker_objects[index].size, &options);
	if (!walker->object)
		return -errno;
	const struct {
		const char *name;
		const struct bpf_program *partner; // The tracer's, whose entries it serves.
		const struct bpf_map *slots; // Where that program finds it.
	} programs[] = {
		{ "walk_sample", tracer->progs.take_sample, tracer->maps.sample_walkers },
		{ "walk_waker", tracer->progs.on_waking, tracer->maps.waker_walkers },
		{ "walk_wait", tracer->progs.on_resume, tracer->maps.wait_walkers },
		{ "walk_wait_probe", tracer->progs.on_resume_probe, tracer->maps.wait_walkers },
		{ "walk_call", NULL, walkers->call_slots },
		{ "walk_blocked", tracer->progs.sweep },
	};
	struct bpf_program *found[ARRAY_SIZE(programs)];
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		found[i] = bpf_object__find_program_by_name(walker->object, programs[i].name);
		bpf_program__set_autoload(
			found[i], programs[i].partner ? bpf_program__autoload(programs[i].partner) :
							programs[i].slots != NULL);
	}
	int status = programs_share_maps(tracer, walker->object);
	if (!status)
		status = bpf_object__load(walker->object);
	for (size_t i = 0; !status && i < ARRAY_SIZE(programs); i++) {
		int fd = bpf_program__autoload(found[i]) ? bpf_program__fd(found[i]) : -1;
		if (fd >= 0 && programs[i].slots)
			status = bpf_map_update_elem(bpf_map__fd(programs[i].slots), &index, &fd,
						     BPF_ANY);
		else if (fd >= 0)
			status = attach_sweep(walker, found[i]);
	}
	return status;
}

struct error *walkers_load(struct walkers *walkers, const char *name, uint32_t *index)
{
	for (*index = 0; *index < ARRAY_SIZE(walker_objects); ++*index) {
		struct loaded_walker *walker = &walkers->each[*index];
		if (!text_equal(walker_objects[*index].name, name))
			continue;
		if (!walker->object && !walker->errnum)
			walker->errnum = -load(walkers, *index);
		if (walker->errnum)
			return error_hint(error_create(walker->errnum,
						       "cannot load the BPF walker for %s", name),
					  "'dwell doctor -v' shows libbpf's log");
		walkers->tracer->bss->control.has_walkers = true;
		return NULL;
	}
	return error_create(0, "dwell was built without the walker '%s'", name);
}

struct error *walkers_check(struct walkers *walkers, struct buffer *log)
{
	struct error *err = NULL;
	uint32_t index;
	programs_log_to(log);
	for (size_t i = 0; !err && i < ARRAY_SIZE(walker_objects); i++)
		err = walkers_load(walkers, walker_objects[i].name, &index);
	programs_log_to(NULL);
	return err;
}

struct error *walkers_start(struct walkers *walkers, const char *name, int32_t pid,
			    const struct walker_config *config)
{
	struct walked_process process = { .config = *config };
	SCOPED(fd_release) int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (pidfd < 0) // A process that is being reaped gives other errors.
		return error_create(errno == EINVAL || errno == ENOENT ? ESRCH : errno,
				    "cannot open process %d", pid);
	struct error *err = walkers_load(walkers, name, &process.walker);
	if (!err && bpf_map_update_elem(bpf_map__fd(walkers->tracer->maps.walked_processes), &pidfd,
					&process, BPF_ANY))
		err = error_create(errno == ENOENT ? ESRCH : errno,
				   "cannot tell BPF about process %d", pid);
	return err;
}

void walkers_stop(struct walkers *walkers, int32_t pid)
{
	SCOPED(fd_release) int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (pidfd >= 0)
		bpf_map_delete_elem(bpf_map__fd(walkers->tracer->maps.walked_processes), &pidfd);
}
