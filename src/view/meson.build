libraries += [dependency('ncursesw')]

subdir('page')
