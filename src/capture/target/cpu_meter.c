#include "capture/target/cpu_meter.h"

#include "base/units.h"
#include "capture/target/procfs.h"

static bool read_cpu_ns(const struct cpu_meter *meter, int32_t pid, uint64_t *out)
{
	if (meter->command && workload_has_exited(meter->command)) {
		const struct rusage *usage = workload_usage(meter->command);
		*out = timeval_ns(usage->ru_utime) + timeval_ns(usage->ru_stime);
		return true;
	}
	clockid_t clock;
	struct timespec used;
	if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
		return false;
	*out = (uint64_t)used.tv_sec * NS_PER_S + (uint64_t)used.tv_nsec;
	struct task_stat stat;
	if (meter->command && procfs_read_stat(pid, pid, &stat))
		*out += stat.children_cpu_ns;
	return true;
}

uint64_t cpu_meter_read(struct cpu_meter *meter)
{
	vector_for_each(process, &meter->processes) {
		uint64_t cpu_ns;
		if (!process->pid || !read_cpu_ns(meter, process->pid, &cpu_ns)) {
			process->pid = 0;
		} else if (cpu_ns > process->cpu_ns) {
			meter->total_ns += cpu_ns - process->cpu_ns;
			process->cpu_ns = cpu_ns;
		}
	}
	return meter->total_ns;
}

void cpu_meter_init(struct cpu_meter *meter, struct workload *command, const u32_vector *pids)
{
	*meter = (struct cpu_meter){ command };
	if (command)
		vector_add(&meter->processes)->pid = workload_pid(command);
	vector_for_each(pid, pids)
		vector_add(&meter->processes)->pid = (int32_t)*pid;
	cpu_meter_read(meter);
	meter->total_ns = 0;
}

void cpu_meter_deinit(struct cpu_meter *meter)
{
	vector_deinit(&meter->processes);
}
