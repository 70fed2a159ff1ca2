sources += files(
  'events/event.c', 'events/event_catalog.c', 'events/event_file.c', 'events/event_open.c',
  'events/event_parse.c', 'events/event_resolve.c', 'events/event_syntax.c', 'events/event_terms.c',
  'events/generic_events.c', 'events/pfm.c', 'events/pmu.c',
  'probe/btf_variables.c', 'probe/define.c', 'probe/dwarf_variables.c', 'probe/image.c',
  'probe/instances.c', 'probe/markers.c', 'probe/registry.c', 'probe/sites.c', 'probe/syntax.c',
  'probe/variables.c',
  'system/features.c', 'system/resctrl.c', 'system/system.c', 'system/tracefs.c',
)

# Both are loaded when first needed, so only their headers count here.
libraries += dependency('json-c').partial_dependency(compile_args: true, includes: true)
cc.has_header('perfmon/pfmlib_perf_event.h', required: true)
