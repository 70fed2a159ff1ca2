sources += files(
  'command.c', 'commands.c',
  'commands/annotate.c', 'commands/buildid_list.c', 'commands/diff.c', 'commands/doctor.c',
  'commands/evlist.c', 'commands/export.c', 'commands/inject.c', 'commands/kvm.c',
  'commands/kvm_stat.c', 'commands/list.c', 'commands/probe.c', 'commands/record.c',
  'commands/record_args.c', 'commands/report.c', 'commands/report_args.c',
  'commands/report_defaults.c', 'commands/run.c', 'commands/script.c', 'commands/stat.c',
  'commands/stat_args.c', 'commands/top.c', 'commands/version.c',
  'commands/lock.c', 'commands/sched.c',
  'help/completion.c', 'help/help.c', 'help/manual.c', 'help/usage.c',
  'shared/code_options.c', 'shared/guest_options.c', 'shared/input.c', 'shared/recorder.c',
  'shared/recorder_options.c',
  'shared/subcommands.c', 'shared/table_options.c',
)
