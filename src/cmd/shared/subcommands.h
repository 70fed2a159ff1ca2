// For commands such as `sched` and `lock`, whose first operand says what to do.
#pragma once

#include "cmd/commands.h"
#include "cmd/shared/input.h"
#include "kernel/events/event_parse.h"

// Takes the name of one of the parent's subcommands off the operands. `missing` lists those of perf
// that are not built, and ends in a zeroed row.
struct error *subcommand_take(const struct command_spec *parent,
			      const struct missing_command *missing, struct invocation *call,
			      const struct command_spec **out);

// Runs one whose arguments are of the parent's type, on top of what the parent has parsed.
struct error *subcommand_run(const struct command_spec *command, struct invocation *call,
			     void *args);

// Runs `script`, with the -i and -f that came before its name.
struct error *subcommand_run_script(const struct input_args *input, struct invocation *call);

// Runs `record` on the operands, with `run` in place of its own. That gets a struct record_args to
// complete, and ends by calling record_command.run.
struct error *subcommand_run_record(struct error *(*run)(struct invocation *call, void *args),
				    struct invocation *call);

// As -e. `call_graph` is the value of a term for this event alone, or NULL.
void subcommand_add_event(struct event_args *events, const char *name, const char *call_graph);
