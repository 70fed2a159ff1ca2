// What other commands share with `kvm`.
#pragma once

#include "binary/binary_set.h"
#include "cmd/command.h"

// Include this with ARG_TABLE at the offset of a struct guest_args.
extern const struct option_spec guest_symbol_options[];
// Passes on the files that those options name.
void guest_name_files(const struct guest_args *guest, struct binary_settings *binaries);

extern const struct command_spec kvm_stat_record_command, kvm_stat_report_command;
// Runs what follows the word "stat": one of those two, or else `stat` itself.
struct error *kvm_run_stat(struct invocation *call);
