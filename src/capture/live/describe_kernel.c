#include <linux/bpf.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/text.h"
#include "binary/kernel.h"
#include "capture/live/describe.h"

enum {
	MAX_TEXT_FILE = 256 << 20,
	// _text is among the first symbols, and reading them all takes the kernel 60 ms.
	KALLSYMS_STEP = 16 << 10,
	MAX_KERNEL_TEXT = 128 << 20,
	MAX_BPF_FUNCTIONS = 256,
};

// Whose kernel is being described.
struct kernel {
	struct outbox *outbox;
	struct recording *recording; // NULL for a guest, whose build ids are out of reach.
	int32_t pid;
	uint8_t cpumode;
	const char *name;
};

static void put_mapping(const struct kernel *kernel, struct mapping_record mapping)
{
	mapping.pid = kernel->pid;
	mapping.cpumode = kernel->cpumode;
	mapping.prot = PROT_READ | PROT_EXEC;
	outbox_put(kernel->outbox, kernel->pid, 0,
		   (struct side_record){ .type = PERF_RECORD_MMAP, .mapping = mapping });
}

// `module` is NULL for the kernel itself.
static void list_build_id(const struct kernel *kernel, const char *module)
{
	if (!kernel->recording)
		return;
	struct build_id id = kernel_running_build_id(module);
	if (id.size)
		recording_add_build_id(kernel->recording, module ? module : kernel->name, &id,
				       kernel->pid, kernel->cpumode);
}

struct anchor {
	const char *name; // NULL until one is found.
	uint64_t address;
};

// Looks through whole lines of kallsyms. Some kernels have _stext alone, and it follows _text.
static void find_anchor(struct buffer *text, struct anchor *anchor)
{
	struct lines lines = lines_make(text);
	for (char *line; (line = lines_next(&lines));) {
		uint64_t address;
		if (!text_take_hex(&line, &address) || !text_take_word(&line))
			continue;
		const char *name = text_take_word(&line);
		if (name && text_equal(name, "_text"))
			*anchor = (struct anchor){ "_text", address };
		else if (name && text_equal(name, "_stext") && !anchor->name)
			*anchor = (struct anchor){ "_stext", address };
	}
}

static struct anchor find_host_anchor(void)
{
	struct anchor anchor = { 0 };
	SCOPED(stdio_release) FILE *file = fopen("/proc/kallsyms", "re");
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	char line[1024];
	while (file && !anchor.name && !feof(file) && !ferror(file)) {
		text.size = 0;
		while (text.size < KALLSYMS_STEP && fgets(line, sizeof line, file))
			buffer_put_text(&text, line);
		find_anchor(&text, &anchor);
	}
	return anchor;
}

// /proc/iomem has the size of the code, though not its address, for those who may read it.
static uint64_t host_text_size(void)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	error_destroy(file_read("/proc/iomem", MAX_TEXT_FILE, &text));
	struct lines lines = lines_make(&text);
	for (char *line; (line = lines_next(&lines));) {
		uint64_t first, last;
		if (text_ends_with(line, ": Kernel code") && text_take_hex(&line, &first) &&
		    *line++ == '-' && text_take_hex(&line, &last) && last > first)
			return last - first + (1 << 20);
	}
	return MAX_KERNEL_TEXT;
}

typedef VECTOR(struct mapping_record) mapping_vector;

// "ext4 983040 1 - Live 0xffffffffc0400000 (E)". Shortens *text_size so that no module is covered.
static void read_modules(struct buffer *text, uint64_t text_start, uint64_t *text_size,
			 mapping_vector *modules)
{
	struct lines lines = lines_make(text);
	for (char *line; (line = lines_next(&lines));) {
		const char *words[5];
		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			words[i] = text_take_word(&line);
		uint64_t start;
		if (!words[4] || !text_take_hex(&line, &start) || !start)
			continue;
		vector_push(modules, (struct mapping_record){ .start = start,
							      .size = strtoull(words[1], NULL, 10),
							      .path = words[0] });
		if (start > text_start)
			*text_size = MIN(*text_size, start - text_start);
	}
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct mapping_record *)a)->start,
		       ((const struct mapping_record *)b)->start);
}

static void put_kernel(const struct kernel *kernel, struct anchor anchor, uint64_t size,
		       struct buffer *module_list)
{
	SCOPED(vector_release) mapping_vector modules = { 0 };
	size = MIN(size, UINT64_MAX - anchor.address);
	read_modules(module_list, anchor.address, &size, &modules);
	SCOPED(memory_release) char *path = string_printf("%s%s", kernel->name, anchor.name);
	put_mapping(kernel, (struct mapping_record){ .start = anchor.address,
						     .size = size,
						     .file_offset = anchor.address,
						     .path = path });
	list_build_id(kernel, NULL);
	vector_sort(&modules, compare_starts);
	for (size_t i = 0; i < modules.count; i++) {
		struct mapping_record module = modules.items[i];
		// The size includes its data, which newer kernels keep elsewhere.
		if (i + 1 < modules.count)
			module.size = MIN(module.size, modules.items[i + 1].start - module.start);
		SCOPED(memory_release) char *name = string_printf("[%s]", module.path);
		module.path = name;
		put_mapping(kernel, module);
		list_build_id(kernel, name);
	}
}

void describe_kernel(struct outbox *outbox, struct recording *recording, struct notes *notes)
{
	struct kernel kernel = { outbox, recording, -1, PERF_RECORD_MISC_KERNEL,
				 "[kernel.kallsyms]" };
	struct anchor anchor = find_host_anchor();
	if (!anchor.address) {
		notes_add(notes, "the kernel hides its addresses, so its functions get no names; "
				 "'sudo sysctl kernel.kptr_restrict=0' shows them");
		return;
	}
	SCOPED(buffer_deinit) struct buffer modules = { 0 };
	error_destroy(file_read("/proc/modules", MAX_TEXT_FILE, &modules));
	put_kernel(&kernel, anchor, host_text_size(), &modules);
}

struct error *describe_guest_kernel(struct outbox *outbox, const char *kallsyms,
				    const char *modules)
{
	struct kernel kernel = { outbox, NULL, 0, PERF_RECORD_MISC_GUEST_KERNEL,
				 "[guest.kernel.kallsyms]" };
	SCOPED(buffer_deinit) struct buffer symbols = { 0 };
	SCOPED(buffer_deinit) struct buffer module_list = { 0 };
	struct error *err = kallsyms ? file_read(kallsyms, MAX_TEXT_FILE, &symbols) : NULL;
	if (!err && modules)
		err = file_read(modules, MAX_TEXT_FILE, &module_list);
	if (err)
		return error_hint(err, "copy it from the guest's /proc, as root there");
	struct anchor anchor = { 0 };
	find_anchor(&symbols, &anchor);
	anchor.name = anchor.name ? anchor.name : "_text";
	put_kernel(&kernel, anchor, UINT64_MAX, &module_list);
	return NULL;
}

static int call_bpf(enum bpf_cmd command, union bpf_attr *attr)
{
	return (int)syscall(SYS_bpf, command, attr, sizeof *attr);
}

static void put_bpf_program(struct outbox *outbox, uint32_t id)
{
	union bpf_attr request;
	memset(&request, 0, sizeof request);
	request.prog_id = id;
	SCOPED(fd_release) int fd = call_bpf(BPF_PROG_GET_FD_BY_ID, &request);
	uint64_t addresses[MAX_BPF_FUNCTIONS] = { 0 };
	uint32_t sizes[MAX_BPF_FUNCTIONS] = { 0 };
	struct bpf_prog_info info = { .nr_jited_ksyms = MAX_BPF_FUNCTIONS,
				      .nr_jited_func_lens = MAX_BPF_FUNCTIONS,
				      .jited_ksyms = (uintptr_t)addresses,
				      .jited_func_lens = (uintptr_t)sizes };
	request.info.bpf_fd = fd;
	request.info.info_len = sizeof info;
	request.info.info = (uintptr_t)&info;
	if (fd < 0 || call_bpf(BPF_OBJ_GET_INFO_BY_FD, &request) != 0)
		return;
	struct build_id tag = { .size = sizeof info.tag };
	memcpy(tag.bytes, info.tag, sizeof info.tag);
	SCOPED(memory_release)
	char *name = string_printf("bpf_prog_%s%s%.*s", build_id_format(&tag).text,
				   *info.name ? "_" : "", (int)sizeof info.name, info.name);
	for (size_t i = 0; i < MAX_BPF_FUNCTIONS && addresses[i]; i++)
		outbox_put(outbox, -1, -1,
			   (struct side_record){ .type = PERF_RECORD_KSYMBOL,
						 .ksymbol = { addresses[i], sizes[i],
							      PERF_RECORD_KSYMBOL_TYPE_BPF,
							      .name = name } });
}

void describe_bpf_programs(struct outbox *outbox)
{
	union bpf_attr walk;
	memset(&walk, 0, sizeof walk);
	for (; call_bpf(BPF_PROG_GET_NEXT_ID, &walk) == 0; walk.start_id = walk.next_id)
		put_bpf_program(outbox, walk.next_id);
}
