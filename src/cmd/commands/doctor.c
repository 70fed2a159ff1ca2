#include <sys/utsname.h>

#include "base/text.h"
#include "capture/checkup.h"
#include "cmd/command.h"
#include "view/text/json.h"

struct doctor_args {
	bool json, verbose;
};

static const struct option_spec options[] = {
	{ 0, "json", ARG_FLAG, offsetof(struct doctor_args, json), "Print one JSON object" },
	{ 'v', "verbose", ARG_FLAG, offsetof(struct doctor_args, verbose),
	  "Add libbpf's log, which says why a BPF program was refused" },
	{ 0 },
};

static void put_text(struct buffer *out, const finding_vector *findings, bool verbose)
{
	struct utsname system;
	uname(&system);
	buffer_printf(out, "What user %u can measure on this Linux %s (%s):\n\n", geteuid(),
		      system.release, system.machine);
	vector_for_each(finding, findings) {
		buffer_printf(out, "  %-4s %s\n", finding->cause ? "no" : "yes", finding->title);
		if (finding->cause)
			buffer_printf(out, "         why: %s\n", finding->cause);
		if (finding->remedy)
			buffer_printf(out, "         fix: %s\n", finding->remedy);
		struct lines log = lines_make(&finding->log);
		for (const char *line; verbose && (line = lines_next(&log));)
			buffer_printf(out, "         log: %s\n", line);
	}
}

static void put_json(struct buffer *out, const finding_vector *findings, bool verbose)
{
	json_open(out, NULL, '{');
	vector_for_each(finding, findings) {
		json_open(out, finding->key, '{');
		json_bool(out, "available", !finding->cause);
		json_string(out, "cause", finding->cause);
		json_string(out, "remedy", finding->remedy);
		if (verbose && finding->log.size)
			json_string(out, "log", buffer_text(&finding->log));
		json_close(out, '}');
	}
	json_close(out, '}');
	buffer_put_u8(out, '\n');
}

static struct error *run_doctor(struct invocation *call, void *untyped)
{
	const struct doctor_args *args = untyped;
	SCOPED(findings_deinit) finding_vector findings = { 0 };
	SCOPED(buffer_deinit) struct buffer out = { 0 };
	checkup_run(&findings);
	(args->json ? put_json : put_text)(&out, &findings, args->verbose);
	fputs(buffer_text(&out), stdout);
	return NULL;
}

const struct command_spec doctor_command = {
	.name = "doctor",
	.summary = "Say what this machine and user can measure, and how to get the rest",
	.usage = "[OPTIONS]",
	.description = "Tries each thing that dwell can use. For each that is missing it gives the "
		       "cause, and the command that fixes it. It changes nothing.",
	.options = options,
	.args_size = sizeof(struct doctor_args),
	.no_operands = true,
	.run = run_doctor,
};
