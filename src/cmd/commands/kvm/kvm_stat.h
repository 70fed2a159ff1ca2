// The commands under `kvm stat`.
#pragma once

#include "cmd/command.h"

extern const struct command_spec kvm_stat_record_command, kvm_stat_report_command;
// Runs what follows the word "stat": one of those two, or else `stat` itself.
struct error *kvm_run_stat(struct invocation *call);
