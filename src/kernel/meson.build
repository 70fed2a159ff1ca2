sources += files(
  'event.c', 'event_catalog.c', 'event_file.c', 'event_open.c', 'event_parse.c', 'event_resolve.c',
  'event_syntax.c', 'event_terms.c', 'features.c', 'generic_events.c', 'pfm.c', 'pmu.c',
  'resctrl.c', 'system.c', 'tracefs.c',
  'probe/btf_variables.c', 'probe/define.c', 'probe/dwarf_variables.c', 'probe/image.c',
  'probe/instances.c', 'probe/markers.c', 'probe/registry.c', 'probe/sites.c', 'probe/syntax.c',
  'probe/variables.c',
)

# Both are loaded when first needed, so only their headers count here.
libraries += dependency('json-c').partial_dependency(compile_args: true, includes: true)
cc.has_header('perfmon/pfmlib_perf_event.h', required: true)
