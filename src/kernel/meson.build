sources += files(
  'events/event.c', 'events/event_catalog.c', 'events/event_file.c', 'events/event_open.c',
  'events/event_parse.c', 'events/event_resolve.c', 'events/event_syntax.c', 'events/event_terms.c',
  'events/generic_events.c', 'events/pfm.c', 'events/pmu.c', 'events/vendor_json.c',
  'metrics/builtin.c', 'metrics/definitions.c', 'metrics/event_name.c', 'metrics/facts.c',
  'metrics/formula.c', 'metrics/metric.c',
  'probe/btf_variables.c', 'probe/define.c', 'probe/dwarf_variables.c', 'probe/image.c',
  'probe/instances.c', 'probe/markers.c', 'probe/registry.c', 'probe/sites.c', 'probe/syntax.c',
  'probe/call_bounds.c', 'probe/variables.c',
  'system/features.c', 'system/resctrl.c', 'system/syscalls.c', 'system/system.c',
  'system/tracefs.c', 'system/wait_cause.c',
)

# A line such as '[__NR_read] = "read",' for each system call.
sources += custom_target('syscall_names.h',
  output: 'syscall_names.h',
  command: ['sh', '-c', '''"$@" -dM -E -include asm/unistd.h -x c /dev/null | awk '
    $2 ~ /^__NR_[a-z_]/ && $2 !~ /^__NR_(syscalls|arch_specific_syscall)$/ {
      printf "[%s] = %c%s%c,%c", $2, 34, substr($2, 6), 34, 10 }' '''.replace('\n', ' '), '-', cc.cmd_array()],
  capture: true,
)

# Both are loaded when first needed, so only their headers count here.
libraries += dependency('json-c').partial_dependency(compile_args: true, includes: true)
cc.has_header('perfmon/pfmlib_perf_event.h', required: true)

subdir('syscalls')
