#include "capture/target/kernel_layout.h"

#include <sys/mman.h>

#include "base/file.h"
#include "base/text.h"
#include "binary/kernel/kernel.h"

#define HOST_KERNEL "[kernel.kallsyms]"
#define GUEST_KERNEL "[guest.kernel.kallsyms]"

enum {
	MAX_TEXT_FILE = 256 << 20,
	// _text is among the first symbols, and reading them all takes the kernel 60 ms.
	KALLSYMS_STEP = 16 << 10,
	MAX_KERNEL_TEXT = 128 << 20,
};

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

static const char *keep_path(struct kernel_layout *layout, char *path)
{
	SCOPED(memory_release) char *owned = path;
	return arena_string(&layout->paths, owned, strlen(owned));
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct mapping_record *)a)->start,
		       ((const struct mapping_record *)b)->start);
}

// A line is "ext4 983040 1 - Live 0xffffffffc0400000 (E)".
static void add_modules(struct kernel_layout *layout, struct buffer *list)
{
	struct lines lines = lines_make(list);
	for (char *line; (line = lines_next(&lines));) {
		const char *words[5];
		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			words[i] = text_take_word(&line);
		struct mapping_record module = layout->mappings.items[0];
		if (!words[4] || !text_take_hex(&line, &module.start) || !module.start)
			continue;
		module.size = strtoull(words[1], NULL, 10);
		module.file_offset = 0;
		module.path = keep_path(layout, string_printf("[%s]", words[0]));
		vector_push(&layout->mappings, module);
	}
}

// `kernel` has the name, the owner and a size that may be too large.
static void lay_out(struct kernel_layout *layout, struct mapping_record kernel,
		    struct anchor anchor, struct buffer *modules)
{
	kernel.start = kernel.file_offset = anchor.address;
	kernel.size = MIN(kernel.size, UINT64_MAX - anchor.address);
	kernel.prot = PROT_READ | PROT_EXEC;
	kernel.path = keep_path(layout, string_printf("%s%s", kernel.path, anchor.name));
	vector_push(&layout->mappings, kernel);
	add_modules(layout, modules);
	struct mapping_record *mappings = layout->mappings.items;
	size_t count = layout->mappings.count;
	qsort(mappings + 1, count - 1, sizeof *mappings, compare_starts);
	// None may cover another. A module's size includes its data, which may lie elsewhere.
	for (size_t i = 1; i < count; i++) {
		if (mappings[i].start > kernel.start)
			mappings[0].size = MIN(mappings[0].size, mappings[i].start - kernel.start);
		if (i + 1 < count)
			mappings[i].size =
				MIN(mappings[i].size, mappings[i + 1].start - mappings[i].start);
	}
}

void kernel_layout_read_host(struct kernel_layout *layout, struct recording *recording)
{
	struct anchor anchor = find_host_anchor();
	if (!anchor.address)
		return;
	SCOPED(buffer_deinit) struct buffer modules = { 0 };
	error_destroy(file_read("/proc/modules", MAX_TEXT_FILE, &modules));
	struct mapping_record kernel = { .pid = -1,
					 .size = host_text_size(),
					 .cpumode = PERF_RECORD_MISC_KERNEL,
					 .path = HOST_KERNEL };
	lay_out(layout, kernel, anchor, &modules);
	for (size_t i = 0; i < layout->mappings.count; i++) {
		const char *module = i ? layout->mappings.items[i].path : NULL;
		struct build_id id = kernel_running_build_id(module);
		if (id.size)
			recording_add_build_id(recording, module ? module : HOST_KERNEL, &id,
					       kernel.pid, kernel.cpumode);
	}
}

struct error *kernel_layout_read_guest(struct kernel_layout *layout, const char *kallsyms,
				       const char *modules)
{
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
	struct mapping_record kernel = { .size = UINT64_MAX,
					 .cpumode = PERF_RECORD_MISC_GUEST_KERNEL,
					 .path = GUEST_KERNEL };
	lay_out(layout, kernel, anchor, &module_list);
	return NULL;
}

void kernel_layout_describe(const struct kernel_layout *layout, struct outbox *outbox)
{
	vector_for_each(mapping, &layout->mappings)
		outbox_put(outbox, mapping->pid, 0,
			   (struct side_record){ .type = PERF_RECORD_MMAP, .mapping = *mapping });
}

void kernel_layout_deinit(struct kernel_layout *layout)
{
	vector_deinit(&layout->mappings);
	arena_deinit(&layout->paths);
}
