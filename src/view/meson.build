libraries += [dependency('ncursesw')]

subdir('export')
subdir('page')
