sources += files('runtime.c', 'runtime_set.c', 'table.c', 'target_memory.c')
sources += files('python/code.c', 'python/layouts.c', 'python/python.c')

# The folders that have a walker.h.
walkers = [
  'python',
]
