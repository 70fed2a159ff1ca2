sources += files('runtime.c', 'runtime_set.c', 'table.c', 'target_memory.c')
sources += files('python/code.c', 'python/layouts.c', 'python/python.c')
sources += files('node/code.c', 'node/function.c', 'node/heap.c', 'node/layout.c', 'node/maglev.c',
                 'node/node.c', 'node/script.c')

# The folders that have a walker.h.
walkers = [
  'python',
  'node',
]
