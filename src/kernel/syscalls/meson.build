sources += files('catalog.c', 'constants.c', 'parameters.c', 'selection.c', 'types.c')

sources += custom_target('constant_sets.h',
  input: 'constant_sets.py',
  output: 'constant_sets.h',
  command: [find_program('python3'), '@INPUT@', cc.cmd_array()],
  capture: true,
)
