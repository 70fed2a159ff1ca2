#include "cmd/shared/recorded_files.h"

#include "base/containers/string_table.h"
#include "base/file.h"
#include "base/text.h"
#include "binary/elf/elf_file.h"
#include "binary/kernel/kernel.h"

struct collector {
	struct sink sink;
	struct id_map seen; // Binary ids.
	binary_vector binaries;
};

static void collect(struct collector *collector, struct binary *binary)
{
	if (binary && !id_map_put(&collector->seen, binary_id(binary))->number++)
		vector_push(&collector->binaries, binary_hold(binary));
}

static struct error *take_sample(struct sink *sink, const struct sample *sample)
{
	struct collector *collector = CONTAINER_OF(sink, struct collector, sink);
	collect(collector, sample->leaf.binary);
	for (size_t i = 0; i < sample->stack.depth; i++)
		collect(collector, sample->stack.frames[i].binary);
	for (size_t i = 0; i < sample->waker_stack.depth; i++)
		collect(collector, sample->waker_stack.frames[i].binary);
	return NULL;
}

static struct error *take_mapping(struct sink *sink, const struct sideband_event *sideband)
{
	collect(CONTAINER_OF(sink, struct collector, sink), sideband->binary);
	return NULL;
}

struct error *recorded_binaries_read(struct input *input, bool all_mapped, binary_vector *out)
{
	struct collector collector = { { .wants_stacks = !all_mapped,
					 .wants_native_frames = true,
					 .ignores_names = true,
					 .sample = take_sample,
					 .sideband = all_mapped ? take_mapping : NULL } };
	struct error *err = input_read(input, &collector.sink);
	SCOPED(string_table_deinit) struct string_table ids = { 0 };
	vector_for_each(binary, &collector.binaries) {
		const struct build_id *id = binary_load_build_id(*binary);
		size_t known = ids.strings.count;
		if (id->size && string_table_id(&ids, build_id_format(id).text) == known)
			vector_push(out, *binary);
	}
	id_map_deinit(&collector.seen);
	vector_deinit(&collector.binaries);
	return err;
}

// From the running kernel if it is that build and shows its addresses, or else from the cache.
static void read_kallsyms(const struct build_id *id, struct buffer *text)
{
	struct build_id running = kernel_running_build_id(NULL);
	if (build_id_equal(&running, id))
		error_destroy(file_read("/proc/kallsyms", MAX_KALLSYMS_SIZE, text));
	if (text->size && strstr(buffer_text(text), "\nffff"))
		return;
	text->size = 0;
	SCOPED(memory_release) char *folder = NULL;
	SCOPED(error_release) struct error *err = build_id_cache_find(&folder);
	SCOPED(memory_release) char *path = err ? NULL : build_id_path(folder, id, "/kallsyms");
	if (path)
		error_destroy(file_read(path, MAX_KALLSYMS_SIZE, text));
}

struct error *recorded_files_visit(struct binary *binary, struct notes *notes,
				   recorded_file_fn *visit, void *context)
{
	const struct binary_desc *desc = binary_desc(binary);
	struct cached_file file = { *binary_load_build_id(binary), desc->path, "kallsyms" };
	SCOPED(buffer_deinit) struct buffer symbols = { 0 };
	if (desc->kind == BINARY_KERNEL)
		read_kallsyms(&file.id, &symbols);
	if (symbols.size)
		return visit(context, &file, symbols.bytes, symbols.size);
	const struct elf_file *image = desc->kind == BINARY_KERNEL ? NULL : binary_image(binary);
	SCOPED(memory_release) char *folder = cached_file_folder(&file);
	if (!image || !folder) {
		notes_add(notes, "%s is left out: that build of it cannot be read here",
			  desc->path);
		return NULL;
	}
	file.name = desc->kind == BINARY_VDSO ? "vdso" : "elf";
	struct error *err = visit(context, &file, image->bytes, image->size);
	const struct elf_file *debug = binary_debug_file(binary);
	file.name = "debug";
	return err || !debug || debug == image ? err :
						 visit(context, &file, debug->bytes, debug->size);
}

static struct error *store(void *folder, const struct cached_file *file, const void *bytes,
			   size_t size)
{
	SCOPED(memory_release) char *entry = build_id_path(folder, &file->id, "");
	SCOPED(memory_release) char *path = string_printf("%s/%s", entry, file->name);
	return access(path, F_OK) == 0 ? NULL :
					 build_id_cache_store_bytes(folder, file, bytes, size);
}

struct error *recorded_files_cache(const char *path, struct invocation *call)
{
	SCOPED(memory_release) char *folder = NULL;
	struct input_args args = { .pipeline.binaries.force = true };
	SCOPED(input_close) struct input input = { 0 };
	SCOPED(vector_release) binary_vector binaries = { 0 };
	struct error *err = build_id_cache_find(&folder);
	if (err || (err = input_open(&input, &args, path, call)))
		return err;
	err = recorded_binaries_read(&input, true, &binaries);
	vector_for_each(binary, &binaries)
		err = err ? err : recorded_files_visit(*binary, NULL, store, folder);
	return err;
}
