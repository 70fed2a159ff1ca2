#include "model/mapped_binary.h"

#include <sys/mman.h>

#include "base/text.h"

#define HOST_KERNEL "[kernel.kallsyms]"
#define GUEST_KERNEL "[guest.kernel.kallsyms]"
#define ANONYMOUS "//anon"

// The names under which the kernel reports memory that has no file behind it.
static bool is_anonymous(const char *path)
{
	static const char *const prefixes[] = {
		ANONYMOUS, "/dev/zero", "/anon_hugepage", "/SYSV", "[heap]", "[stack", "[anon",
	};
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(path, prefixes[i]))
			return true;
	return !*path;
}

// A JIT that may not write to executable memory maps its code twice, through a file that exists
// only in memory or has no name. Loaders never share a mapping, so this is no ELF file.
static bool is_code_cache(const struct mapping_record *record)
{
	const char *path = record->path;
	if (record->build_id.size)
		return false;
	if (record->flags & MAP_SHARED)
		return text_ends_with(path, " (deleted)") || text_starts_with(path, "/memfd:") ||
		       text_starts_with(path, "/dev/shm/");
	return text_starts_with(path, "/memfd:") &&
	       (strstr(path, "doublemapper") || strstr(path, "jit"));
}

static bool is_jitdump(const char *path)
{
	return text_starts_with(text_basename(path), "jit-") && text_ends_with(path, ".dump");
}

static struct mapping make_mapping(struct binary_set *binaries, const struct binary_desc *desc,
				   uint64_t file_offset)
{
	uint64_t end = desc->start + MIN(desc->size, UINT64_MAX - desc->start);
	return (struct mapping){ .start = desc->start,
				 .end = end,
				 .offset = binary_kind_is_file(desc->kind) ? file_offset :
									     desc->start,
				 .binary = binary_set_get(binaries, desc) };
}

// The image is recorded as "[kernel.kallsyms]_text", with that symbol's address as the file offset.
static struct mapping from_kernel_record(struct binary_set *binaries,
					 const struct mapping_record *record,
					 struct binary_desc *desc)
{
	desc->in_guest = record->cpumode == PERF_RECORD_MISC_GUEST_KERNEL;
	const char *bracket = strchr(record->path, ']');
	bool is_image = bracket && (text_starts_with(record->path, "[kernel.kallsyms") ||
				    text_starts_with(record->path, "[guest.kernel.kallsyms"));
	if (!is_image) {
		desc->kind = BINARY_MODULE;
		return make_mapping(binaries, desc, 0);
	}
	SCOPED(memory_release) char *name = string_copy_n(record->path, bracket + 1 - record->path);
	desc->kind = BINARY_KERNEL;
	desc->path = name;
	if (bracket[1] && record->file_offset) {
		desc->anchor_name = bracket + 1;
		desc->anchor_address = record->file_offset;
	}
	if (!desc->size) // Its addresses were hidden from the recorder.
		desc->size = UINT64_MAX;
	return make_mapping(binaries, desc, 0);
}

struct mapping mapping_from_record(struct binary_set *binaries, const struct mapping_record *record)
{
	struct binary_desc desc = {
		.kind = BINARY_ELF,
		.path = record->path,
		.build_id = record->build_id,
		.major = record->major,
		.minor = record->minor,
		.inode = record->inode,
		.pid = record->pid,
		.start = record->start,
		.size = record->size,
	};
	if (record->cpumode == PERF_RECORD_MISC_KERNEL ||
	    record->cpumode == PERF_RECORD_MISC_GUEST_KERNEL)
		return from_kernel_record(binaries, record, &desc);
	if (!(record->prot & PROT_EXEC))
		return (struct mapping){ record->start, record->start + record->size };

	char perf_map[32];
	if (is_jitdump(record->path)) {
		binary_set_add_jitdump(binaries, record->pid, record->path);
	} else if (is_anonymous(record->path) || is_code_cache(record)) {
		snprintf(perf_map, sizeof perf_map, "/tmp/perf-%d.map", record->pid);
		desc = (struct binary_desc){ .kind = BINARY_JIT,
					     .path = perf_map,
					     .pid = record->pid,
					     .start = record->start,
					     .size = record->size };
	} else if (text_equal(record->path, "[vdso]")) {
		desc.kind = BINARY_VDSO;
	}
	// Old kernels give the vdso's address as its offset.
	return make_mapping(binaries, &desc, desc.kind == BINARY_VDSO ? 0 : record->file_offset);
}

struct mapping mapping_from_ksymbol(struct binary_set *binaries,
				    const struct ksymbol_record *record)
{
	if (record->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
		return (struct mapping){ record->address, record->address + record->size };
	struct binary_desc desc = { .kind = BINARY_KSYMBOL,
				    .path = record->name,
				    .pid = -1,
				    .start = record->address,
				    .size = record->size };
	return make_mapping(binaries, &desc, 0);
}

struct mapping mapping_of_unrecorded_kernel(struct binary_set *binaries, bool in_guest, int32_t pid)
{
	char own_name[48];
	snprintf(own_name, sizeof own_name, "[guest.kernel.kallsyms.%d]", pid);
	struct binary_desc desc = { .kind = BINARY_KERNEL,
				    .path = !in_guest ? HOST_KERNEL :
					    pid > 0   ? own_name :
							GUEST_KERNEL,
				    .pid = pid,
				    .size = UINT64_MAX,
				    .in_guest = in_guest };
	return make_mapping(binaries, &desc, 0);
}

void mapping_to_record(const struct mapping *mapping, int32_t pid, struct buffer *path,
		       struct side_record *out)
{
	const struct binary_desc *desc = binary_desc(mapping->binary);
	uint64_t size = mapping->end - mapping->start;
	if (desc->kind == BINARY_KSYMBOL) {
		out->type = PERF_RECORD_KSYMBOL;
		out->ksymbol = (struct ksymbol_record){ .address = mapping->start,
							.size = size,
							.kind = PERF_RECORD_KSYMBOL_TYPE_BPF,
							.name = desc->path };
		return;
	}
	bool in_kernel = desc->kind == BINARY_KERNEL || desc->kind == BINARY_MODULE;
	path->size = 0;
	buffer_put_text(path, desc->kind == BINARY_JIT ? ANONYMOUS : desc->path);
	buffer_put_text(path, desc->anchor_name ? desc->anchor_name : "");
	out->type = in_kernel ? PERF_RECORD_MMAP : PERF_RECORD_MMAP2;
	out->mapping = (struct mapping_record){
		.pid = pid,
		.tid = in_kernel ? 0 : pid,
		.start = mapping->start,
		.size = size,
		.file_offset = in_kernel ? desc->anchor_address : mapping->offset,
		.major = desc->major,
		.minor = desc->minor,
		.inode = desc->inode,
		.prot = PROT_READ | PROT_EXEC,
		.flags = MAP_PRIVATE,
		.cpumode = desc->in_guest ? PERF_RECORD_MISC_GUEST_KERNEL :
			   in_kernel	  ? PERF_RECORD_MISC_KERNEL :
					    PERF_RECORD_MISC_USER,
		.path = buffer_text(path),
	};
}

bool recording_list_binary(struct recording *recording, struct binary *binary)
{
	const struct build_id *id = binary_load_build_id(binary);
	const struct binary_desc *desc = binary_desc(binary);
	size_t known = recording->build_ids.count;
	if (id->size && !desc->in_guest)
		recording_add_build_id(recording, desc->path, id, -1,
				       binary_kind_is_file(desc->kind) ? PERF_RECORD_MISC_USER :
									 PERF_RECORD_MISC_KERNEL);
	return recording->build_ids.count > known;
}
