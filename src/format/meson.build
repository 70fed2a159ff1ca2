libraries += [dependency('libzstd')]
