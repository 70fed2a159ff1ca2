sources += files(
  'annotate.c', 'buildid_list.c', 'code_options.c', 'command.c', 'commands.c', 'completion.c',
  'diff.c', 'doctor.c', 'evlist.c', 'export.c', 'help.c', 'inject.c', 'input.c', 'kvm.c',
  'kvm_stat.c', 'list.c', 'manual.c', 'probe.c', 'record.c', 'record_args.c', 'recorder.c',
  'recorder_options.c', 'report.c', 'report_args.c', 'report_defaults.c', 'run.c', 'script.c',
  'stat.c', 'stat_args.c', 'table_options.c', 'top.c', 'usage.c',
)
