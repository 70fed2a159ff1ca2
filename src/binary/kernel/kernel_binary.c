// The kernel, its modules, and the single functions that it announces, as kinds of binary.
#include "base/text.h"
#include "binary/kernel/kallsyms_cache.h"
#include "binary/kernel/kernel.h"
#include "binary/kind.h"

// Addresses differ from boot to boot, so the running kernel is the recorded one if its list fits.
static bool is_running_kernel(struct binary *kernel)
{
	if (!kernel || !kernel_has_own_kallsyms(kernel->files.search, &kernel->desc))
		return false;
	const struct kallsyms *kallsyms = binary_files_kallsyms(&kernel->files);
	return kallsyms->entries.count && !kallsyms->slide;
}

static struct build_id find_build_id(struct binary *binary)
{
	if (!binary->files.search->settings.live || binary->desc.in_guest)
		return (struct build_id){ 0 };
	return kernel_running_build_id(binary->desc.kind == BINARY_MODULE ? binary->name : NULL);
}

static struct error *read_code(struct binary *binary, uint64_t address, size_t size,
			       struct buffer *out)
{
	enum binary_kind kind = binary->desc.kind;
	if (binary_files_read_code(&binary->files, address, size, out))
		return NULL;
	// The memory of a BPF program that has ended may hold another by now.
	bool may_be_gone = kind == BINARY_KSYMBOL && !binary->files.search->settings.live;
	struct error *err =
		!may_be_gone && is_running_kernel(kind == BINARY_KERNEL ? binary : binary->kernel) ?
			kernel_read_memory(address, size, out) :
			error_create(0, "the code of %s is no longer in memory", binary->name);
	if (kind != BINARY_KERNEL)
		return err;
	return error_hint(err,
			  "install the kernel's debug package, or pass its image with --vmlinux");
}

// A kernel's state is a second list, read afresh the first time that the usual one lacks an
// address. That may be a BPF program which the recording did not announce.
static const struct symbol *find_kernel_symbol(struct binary *kernel, uint64_t address)
{
	const struct symbol *symbol =
		symbol_table_find(binary_files_symbols(&kernel->files), address);
	if (symbol ||
	    (symbol = kallsyms_find(binary_files_kallsyms(&kernel->files), NULL, address)))
		return symbol;
	if (!kernel->state) {
		kernel->state = NEW(struct kallsyms);
		if (is_running_kernel(kernel))
			error_destroy(kallsyms_load_fresh(kernel->state));
	}
	return kallsyms_find(kernel->state, NULL, address);
}

static void deinit_kernel(struct binary *kernel)
{
	if (kernel->state)
		kallsyms_deinit(kernel->state);
	free(kernel->state);
}

// A kernel's debug information is hundreds of megabytes: too much to read unasked.
static size_t find_kernel_places(struct binary *kernel, uint64_t address, bool with_lines,
				 struct source_place *out)
{
	const struct binary_settings *settings = &kernel->files.search->settings;
	bool asked =
		with_lines || (kernel->desc.in_guest ? settings->guest_vmlinux : settings->vmlinux);
	return asked ? binary_files_find_places(&kernel->files, address, with_lines, out) : 0;
}

static uint64_t kernel_vaddr(struct binary *kernel, uint64_t address)
{
	return binary_files_vaddr(&kernel->files, address);
}

const struct binary_ops kernel_binary_ops = {
	.deinit = deinit_kernel,
	.find_build_id = find_build_id,
	.find_symbol = find_kernel_symbol,
	.find_places = find_kernel_places,
	.elf_vaddr = kernel_vaddr,
	.read_code = read_code,
};

// "/lib/modules/.../snd-hda.ko.xz" is "[snd_hda]".
static void init_module(struct binary *module)
{
	const char *base = text_basename(module->desc.path), *suffix = strstr(base, ".ko");
	module->name =
		suffix ? string_printf("[%.*s]", (int)(suffix - base), base) : string_copy(base);
	for (char *dash = module->name; (dash = strchr(dash, '-'));)
		*dash = '_';
}

static const struct symbol *find_module_symbol(struct binary *module, uint64_t address)
{
	const struct symbol *symbol =
		module->kernel ? kallsyms_find(binary_files_kallsyms(&module->kernel->files),
					       module->name, address) :
				 NULL;
	if (symbol && symbol->start >= module->desc.start)
		return symbol;
	return symbol_table_find(binary_files_symbols(&module->files), address);
}

const struct binary_ops module_binary_ops = {
	.init = init_module,
	.find_build_id = find_build_id,
	.find_symbol = find_module_symbol,
	.read_code = read_code,
};

// The state is its one function.
static void init_ksymbol(struct binary *binary)
{
	struct symbol *whole = binary->state = arena_alloc(&binary->arena, sizeof *whole);
	*whole = (struct symbol){ binary->desc.start, binary->desc.size, binary->desc.path };
}

static const struct symbol *find_ksymbol(struct binary *binary, uint64_t address)
{
	const struct symbol *whole = binary->state;
	return address - whole->start < whole->size ? whole : NULL;
}

const struct binary_ops ksymbol_binary_ops = {
	.init = init_ksymbol,
	.find_symbol = find_ksymbol,
	.read_code = read_code,
};
