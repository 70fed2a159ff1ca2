#include "analysis/kvm/vm_exits.h"

#include <inttypes.h>

#include "format/tracing/tracepoint.h"

enum { ISA_INTEL = 1, INTEL_REASON_MASK = 0xffff, ARM_TRAP = 2, ARM_EXCEPTION_MASK = 0x7fffffff };
enum { MMIO_READ = 1, MMIO_WRITE = 2 };

enum kvm_role { KVM_NONE, KVM_ENTRY, KVM_X86_EXIT, KVM_ARM_EXIT, KVM_MMIO, KVM_PORT };

// An exit or an access is told by a kind and a value: the vendor and the reason, the exception and
// its class, or the direction and the address.
struct kvm_event {
	enum kvm_role role;
	struct tracepoint_field vcpu, kind, value;
};

struct vcpu {
	int number;
	uint64_t exit_ns; // 0 while it is in the guest.
	bool has_open_row;
	uint32_t open_row; // The next entry ends it.
	uint64_t open_ns;
};

static struct kvm_event describe_event(const struct event_desc *event)
{
	static const struct {
		enum kvm_role role;
		const char *name, *kind, *value;
	} known[] = {
		{ KVM_ENTRY, "kvm_entry", "", "common_type" },
		{ KVM_X86_EXIT, "kvm_exit", "isa", "exit_reason" },
		{ KVM_ARM_EXIT, "kvm_exit", "ret", "esr_ec" },
		{ KVM_MMIO, "kvm_mmio", "type", "gpa" },
		{ KVM_PORT, "kvm_pio", "rw", "port" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (!event_is_tracepoint(event, "kvm", known[i].name))
			continue;
		struct kvm_event described = {
			.role = known[i].role,
			.vcpu = tracepoint_find_field(event, "vcpu_id"),
			.kind = tracepoint_find_field(event, known[i].kind),
			.value = tracepoint_find_field(event, known[i].value),
		};
		if (described.value.size)
			return described;
	}
	return (struct kvm_event){ KVM_NONE };
}

// The recording's own format has the names that its kernel knew: Intel's first, then AMD's.
static char *name_exit(const struct event_desc *event, enum kvm_role role, uint64_t kind,
		       uint64_t value)
{
	char *name;
	if (role == KVM_ARM_EXIT && (kind & ARM_EXCEPTION_MASK) != ARM_TRAP)
		name = tracepoint_value_name(event, "ret", 0, value = kind & ARM_EXCEPTION_MASK);
	else if (role == KVM_ARM_EXIT)
		name = tracepoint_value_name(event, "esr_ec", 0, value);
	else if (kind == ISA_INTEL)
		name = tracepoint_value_name(event, "exit_reason", 0, value & INTEL_REASON_MASK);
	else
		name = tracepoint_value_name(event, "exit_reason", 1, value);
	return name ? name : string_printf("0x%" PRIx64, value);
}

static char *name_row(const struct event_desc *event, enum kvm_role role, uint64_t kind,
		      uint64_t value)
{
	if (role == KVM_MMIO)
		return string_printf("%#" PRIx64 ":%s", value, kind == MMIO_WRITE ? "W" : "R");
	if (role == KVM_PORT)
		return string_printf("%#" PRIx64 ":%s", value, kind ? "POUT" : "PIN");
	return name_exit(event, role, kind, value);
}

static uint32_t count_in_row(struct vm_exits *exits, const struct event_desc *event, uint64_t kind,
			     uint64_t value)
{
	struct id_entry *entry = id_map_put(&exits->rows_by_key, hash_mix(kind, value));
	if (!entry->number) {
		SCOPED(memory_release)
		char *name = name_row(event, exits->events.items[event->index].role, kind, value);
		uint32_t id = string_table_id(&exits->names, name);
		if (id == exits->rows.count)
			vector_push(&exits->rows,
				    (struct vm_exit_row){ .name = exits->names.strings.items[id] });
		entry->number = id + 1;
	}
	exits->rows.items[entry->number - 1].count++;
	return (uint32_t)entry->number - 1;
}

static void close_row(struct vm_exits *exits, struct vcpu *vcpu, uint64_t time_ns)
{
	if (vcpu->has_open_row && time_ns >= vcpu->open_ns) {
		struct vm_exit_row *row = &exits->rows.items[vcpu->open_row];
		uint64_t duration_ns = time_ns - vcpu->open_ns;
		row->min_ns = row->timed_count++ ? MIN(row->min_ns, duration_ns) : duration_ns;
		row->max_ns = MAX(row->max_ns, duration_ns);
		row->total_ns += duration_ns;
		row->squares += (double)duration_ns * (double)duration_ns;
	}
	vcpu->has_open_row = false;
}

// arm64's tracepoints do not number vCPUs, so there they count in the order of their first event.
static struct vcpu *find_vcpu(struct vm_exits *exits, const struct task *task)
{
	struct id_entry *entry = id_map_put(&exits->vcpus_by_tid, (uint32_t)task->tid);
	if (!entry->pointer) {
		struct vcpu *vcpu = entry->pointer = NEW(struct vcpu);
		vcpu->number =
			(int)id_map_put(&exits->vcpu_counts_by_pid, (uint32_t)task->pid)->number++;
	}
	return entry->pointer;
}

static bool is_wanted(const struct vm_exit_settings *settings, const struct task *task,
		      const struct vcpu *vcpu)
{
	bool pid_matches = !settings->pids.count;
	vector_for_each(pid, &settings->pids)
		pid_matches |= *pid == (uint32_t)task->pid;
	return pid_matches && (settings->vcpu < 0 || settings->vcpu == vcpu->number);
}

static bool is_in_view(enum vm_exit_view view, enum kvm_role role)
{
	if (view == VM_EXITS_BY_REASON)
		return role == KVM_X86_EXIT || role == KVM_ARM_EXIT;
	return role == (view == VM_EXITS_BY_MMIO ? KVM_MMIO : KVM_PORT);
}

static struct error *add_sample(struct sink *sink, const struct sample *sample)
{
	struct vm_exits *exits = CONTAINER_OF(sink, struct vm_exits, sink);
	if (sample->event->index >= exits->events.count)
		return NULL;
	const struct kvm_event *event = &exits->events.items[sample->event->index];
	if (event->role == KVM_NONE)
		return NULL;
	struct cursor data = tracepoint_data(sample->record, sample->fields);
	uint64_t time_ns = sample->fields->time_ns;
	struct vcpu *vcpu = find_vcpu(exits, &sample->task);
	if (event->vcpu.size)
		vcpu->number = (int)tracepoint_number(data, &event->vcpu);
	if (event->role == KVM_ENTRY) {
		close_row(exits, vcpu, time_ns);
		vcpu->exit_ns = 0;
	} else if (is_in_view(VM_EXITS_BY_REASON, event->role)) {
		vcpu->has_open_row = false; // If it had one, its entry was lost.
		vcpu->exit_ns = time_ns;
	}
	uint64_t kind = tracepoint_number(data, &event->kind);
	bool is_access = event->role != KVM_MMIO || kind == MMIO_READ || kind == MMIO_WRITE;
	if (!is_access || !is_in_view(exits->settings->view, event->role) ||
	    !is_wanted(exits->settings, &sample->task, vcpu))
		return NULL;
	close_row(exits, vcpu, time_ns);
	vcpu->open_row =
		count_in_row(exits, sample->event, kind, tracepoint_number(data, &event->value));
	// A read is traced when its value has arrived, and a write before it is carried out.
	bool has_ended = event->role == KVM_MMIO && kind == MMIO_READ;
	vcpu->open_ns = has_ended ? vcpu->exit_ns : time_ns;
	vcpu->has_open_row = vcpu->open_ns != 0;
	if (has_ended)
		close_row(exits, vcpu, time_ns);
	return NULL;
}

struct error *vm_exits_create(const struct recording *recording,
			      const struct vm_exit_settings *settings, struct vm_exits **out)
{
	static const char *const needed[] = { "kvm_exit", "kvm_mmio", "kvm_pio" };
	SCOPED(vm_exits_release) struct vm_exits *exits = NEW(struct vm_exits);
	exits->sink = (struct sink){ .ignores_names = true, .sample = add_sample };
	exits->settings = settings;
	bool has_event = false;
	vector_for_each(event, &recording->events) {
		vector_push(&exits->events, describe_event(*event));
		has_event |= is_in_view(settings->view, vector_last(&exits->events)->role);
	}
	if (!has_event)
		return error_hint(
			error_create(0, "the recording has no kvm:%s", needed[settings->view]),
			settings->view == VM_EXITS_BY_PORT && recording->host.arch == ARCH_ARM64 ?
				"only x86 has ports; try --event mmio" :
				"make one with 'dwell kvm stat record'");
	*out = TAKE(exits);
	return NULL;
}

void vm_exits_destroy(struct vm_exits *exits)
{
	if (!exits)
		return;
	vector_deinit(&exits->rows);
	vector_deinit(&exits->events);
	string_table_deinit(&exits->names);
	id_map_deinit(&exits->rows_by_key);
	id_map_for_each(entry, &exits->vcpus_by_tid)
		free(entry->pointer);
	id_map_deinit(&exits->vcpus_by_tid);
	id_map_deinit(&exits->vcpu_counts_by_pid);
	free(exits);
}
