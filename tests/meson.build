unit_tests = [
  'bpf_decoder', 'containers', 'counts', 'disassembler', 'files', 'follower', 'format', 'languages', 'model', 'names',
  'options', 'node', 'order', 'perf_options', 'probe_syntax', 'profile', 'queue', 'ring_lease', 'thinner', 'unwind', 'wait_cause',
  'answer', 'code_names', 'hotspot', 'plan', 'spans', 'switch_waits', 'triggers', 'unsampled_time', 'weights',
]
benchmarks = ['replay', 'unwind']
fuzzers = [
  'elf', 'event', 'event_file', 'go_table', 'hotspot', 'instructions', 'jitdump', 'kallsyms', 'perf_data', 'perf_map',
  'node', 'pipeline', 'probe', 'python', 'stat_file', 'trace_format', 'unwind',
  'cache_path', 'metric_file', 'php', 'ruby', 'trace',
]

cmocka = dependency('cmocka', required: get_option('tests'))
foreach name : cmocka.found() ? unit_tests : []
  program = executable(f'test_@name@', f'unit/test_@name@.c', dependencies: [core, cmocka],
                       build_by_default: false)
  test(name, program, workdir: meson.current_source_dir(), timeout: 300)
endforeach

foreach name : benchmarks
  executable(f'bench_@name@', f'bench/bench_@name@.c', dependencies: core, build_by_default: false)
endforeach

foreach name : get_option('fuzzers') ? fuzzers : []
  executable(f'fuzz_@name@', f'fuzz/fuzz_@name@.c', dependencies: core,
             link_args: '-fsanitize=fuzzer')
endforeach
