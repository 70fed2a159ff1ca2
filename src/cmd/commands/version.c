#include "base/text.h"
#include "cmd/command.h"
#include "cmd/shared/build_features.h"

// The release of perf whose output dwell follows, for scripts that ask "perf".
#define PERF_RELEASE "6.1"

static const struct option_spec options[] = {
	{ 0, "build-options", ARG_FLAG, 0,
	  "Also list the libraries that it uses, by perf's names" },
	{ 0 },
};

static struct error *run(struct invocation *call, void *with_build_options)
{
	if (text_equal(text_basename(call->command_line[0]), "perf"))
		puts("perf version " PERF_RELEASE " (dwell " DWELL_VERSION ")");
	else
		puts("dwell version " DWELL_VERSION);
	for (const struct build_feature *feature = build_features;
	     *(bool *)with_build_options && feature->name; feature++)
		build_feature_print(feature, false);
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
