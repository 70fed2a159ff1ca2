#include "base/file.h"
#include "binary/elf/elf_file.h"
#include "binary/kernel/kernel.h"
#include "cmd/shared/input.h"
#include "view/records/build_ids.h"

struct buildid_list_args {
	struct input_args input;
	bool only_sampled, running_kernel;
};

#define ARG(field) offsetof(struct buildid_list_args, field)

static const struct option_spec buildid_list_options[] = {
	{ .kind = ARG_TABLE, .offset = ARG(input), .table = input_file_options },
	{ 'H', "with-hits", ARG_FLAG, ARG(only_sampled), "Only binaries that samples fell in" },
	{ 'k', "kernel", ARG_FLAG, ARG(running_kernel), "Print the running kernel's id instead" },
	{ 'v', "verbose", ARG_IGNORED, 0, "Notes are always shown" },
	{ 'm', "kernel-maps", ARG_REFUSED, 0,
	  "-k gives the kernel's id, and -i FILE.ko a module's" },
	{ 0 },
};

static struct error *print_id(const struct build_id *id, const char *owner)
{
	if (!id->size)
		return error_create(0, "%s has no build id", owner);
	puts(build_id_format(id).text);
	return NULL;
}

// NULL if the file is anything else.
static struct elf_file *open_if_elf(const char *path)
{
	SCOPED(fd_release) int fd = -1;
	struct elf_file *file = NULL;
	struct error *err = file_open_regular(-1, path, &fd);
	error_destroy(err ? err : elf_file_create(fd, path, false, &file));
	return file;
}

static struct error *run_buildid_list(struct invocation *call, void *parsed)
{
	const struct buildid_list_args *args = parsed;
	if (args->running_kernel) {
		struct build_id id = kernel_running_build_id(NULL);
		return print_id(&id, "the running kernel");
	}
	SCOPED(elf_file_release) struct elf_file *elf = open_if_elf(input_path(&args->input, call));
	if (elf)
		return print_id(&elf->build_id, elf->path);
	SCOPED(input_close) struct input input = { 0 };
	struct error *err = input_open(&input, &args->input, NULL, call);
	return err ? err : build_ids_print(stdout, input.pipeline, args->only_sampled);
}

const struct command_spec buildid_list_command = {
	.name = "buildid-list",
	.summary = "List the build ids of the binaries in a recording",
	.usage = "[OPTIONS]",
	.description =
		"Prints the build id and the path of each binary that a recording identifies. "
		"These are the files that another machine needs for source lines and "
		"instructions. Given an ELF file, it prints that file's id.",
	.options = buildid_list_options,
	.args_size = sizeof(struct buildid_list_args),
	.no_operands = true,
	.run = run_buildid_list,
};
