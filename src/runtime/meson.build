sources += files('interpreter_loop.c', 'runtime.c', 'runtime_set.c', 'table.c', 'target_memory.c')
sources += files('python/code.c', 'python/layouts.c', 'python/python.c')
sources += files('hotspot/blob.c', 'hotspot/code_point.c', 'hotspot/frames.c', 'hotspot/hotspot.c',
                 'hotspot/method.c', 'hotspot/thread_names.c', 'hotspot/vm.c',
                 'hotspot/vm_structs.c')
sources += files('node/code.c', 'node/function.c', 'node/heap.c', 'node/layout.c', 'node/maglev.c',
                 'node/node.c', 'node/script.c')
sources += files('ruby/layouts.c', 'ruby/methods.c', 'ruby/objects.c', 'ruby/ruby.c')
sources += files('php/layouts.c', 'php/php.c')

# The folders that have a walker.h.
walkers = [
  'python',
  'node',
  'ruby',
  'php',
]
