#include "base/text.h"
#include "cmd/command.h"

// The release of perf whose output dwell follows, for scripts that ask "perf".
#define PERF_RELEASE "6.1"

static const struct option_spec options[] = {
	{ 0, "build-options", ARG_FLAG, 0,
	  "Also list the libraries that it uses, by perf's names" },
	{ 0 },
};

// Front ends such as Hotspot look for these lines, to the space, before they offer a feature.
static void print_build_options(void)
{
	static const char *const present[] = {
		"dwarf",	 "dwarf_getlocations",
		"dwarf-unwind",	 "libelf",
		"debuginfod",	 "bpf",
		"bpf_skeletons", "libcapstone",
		"libpfm4",	 "libtraceevent",
		"lzma",		 "zlib",
		"zstd",
	};
	static const char *const absent[] = { "libopencsd", "libperl", "libpython", "libunwind" };
	for (size_t i = 0; i < ARRAY_SIZE(present); i++)
		printf("%22s: [ on  ]\n", present[i]);
	for (size_t i = 0; i < ARRAY_SIZE(absent); i++)
		printf("%22s: [ OFF ]\n", absent[i]);
}

static struct error *run(struct invocation *call, void *with_build_options)
{
	if (text_equal(text_basename(call->command_line[0]), "perf"))
		puts("perf version " PERF_RELEASE " (dwell " DWELL_VERSION ")");
	else
		puts("dwell version " DWELL_VERSION);
	if (*(bool *)with_build_options)
		print_build_options();
	return NULL;
}

const struct command_spec version_command = {
	.name = "version",
	.summary = "Print the version",
	.usage = "[OPTIONS]",
	.options = options,
	.args_size = sizeof(bool),
	.run = run,
};
