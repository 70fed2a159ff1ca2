project('dwell', 'c',
  version: '0.1.0',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DDWELL_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments(
    '-Wshadow', '-Wmissing-prototypes', '-Wstrict-prototypes', '-Wvla', '-Wformat=2',
    '-Wno-format-nonliteral', '-Wno-unused-parameter', '-Wno-missing-field-initializers',
    '-Wno-format-truncation', '-fstack-protector-strong',
  ),
  language: 'c',
)

subdir('src')
dwell = executable('dwell', 'src/cmd/main.c', dependencies: core, install: true)
executable('demo', 'examples/demo.c', dependencies: dependency('threads'))

subdir('packaging')
subdir('tests')
