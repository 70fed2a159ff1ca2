#include <strings.h>

#include "base/text.h"
#include "cmd/command.h"
#include "cmd/shared/build_features.h"

static const struct option_spec options[] = {
	{ 'q', "quiet", ARG_FLAG, 0, "Print nothing, and answer by the exit status" },
	{ 0 },
};

static struct error *find_feature(const char *name, const struct build_feature **out)
{
	struct spelling spelling = { .word = name };
	for (*out = build_features; (*out)->name; ++*out) {
		if (strcasecmp((*out)->name, name) == 0 || strcasecmp((*out)->macro, name) == 0)
			return NULL;
		spelling_offer(&spelling, (*out)->name);
	}
	struct error *err = error_create(0, "'%s' is not a feature", name);
	return spelling.best ? error_hint(err, "did you mean '%s'?", spelling.best) :
			       error_hint(err, "see 'dwell version --build-options'");
}

static struct error *run_check(struct invocation *call, void *quiet)
{
	call->quiet = *(bool *)quiet;
	SCOPED(string_vector_deinit) string_vector names = { 0 };
	for (int i = 1; i < call->operands.count; i++)
		text_split(call->operands.words[i], ',', &names);
	if (!text_equal(operands_first(&call->operands), "feature") || !names.count)
		return command_usage_error(
			&check_command, call,
			error_create(0, "give 'feature', and the names of some"));
	vector_for_each(name, &names) {
		const struct build_feature *feature;
		struct error *err = find_feature(*name, &feature);
		if (err || !feature->is_present)
			call->status = STATUS_FAILURE;
		if (!err && !call->quiet)
			build_feature_print(feature, true);
		notes_add_error(call->notes, err);
	}
	return NULL;
}

const struct command_spec check_command = {
	.name = "check",
	.summary = "Tell a script whether a feature of perf is there",
	.usage = "[OPTIONS] feature NAME[,NAME]...",
	.description = "Exits with 0 if dwell has all the features, and otherwise with 1. "
		       "'dwell version --build-options' lists their names.",
	.options = options,
	.args_size = sizeof(bool),
	.run = run_check,
};
