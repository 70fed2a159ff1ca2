# Both are loaded when first needed, so only their headers count here.
libraries += dependency('json-c').partial_dependency(compile_args: true, includes: true)
cc.has_header('perfmon/pfmlib_perf_event.h', required: true)
