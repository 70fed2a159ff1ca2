# TEMPORARY: tests are found by pattern until the folders settle.
find = 'cd "$1"; for f in $2; do [ -f "$f" ] && basename "$f" .c; done; true'
here = meson.current_source_dir()

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  foreach name : run_command('sh', '-c', find, '-', here, 'unit/test_*.c', check: true).stdout().split()
    test(name, executable(name, 'unit' / name + '.c', dependencies: [core, cmocka],
                          build_by_default: false),
         workdir: here, protocol: 'exitcode')
  endforeach
endif

foreach name : run_command('sh', '-c', find, '-', here, 'bench/*.c', check: true).stdout().split()
  executable(name, 'bench' / name + '.c', dependencies: core, build_by_default: false)
endforeach

if get_option('fuzzers')
  foreach name : run_command('sh', '-c', find, '-', here, 'fuzz/fuzz_*.c', check: true).stdout().split()
    executable(name, 'fuzz' / name + '.c', dependencies: core, link_args: '-fsanitize=fuzzer')
  endforeach
endif
