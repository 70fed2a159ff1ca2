# Each folder adds to these, and may use only the folders before it.
sources = []
libraries = [dependency('threads'), cc.find_library('m'), cc.find_library('dl')]

subdir('base')
subdir('format')
subdir('unwind')
subdir('binary')
subdir('runtime')
subdir('model')
subdir('stream')
subdir('kernel')
subdir('capture')
subdir('profile')
subdir('analysis')
subdir('view')
subdir('cmd')

includes = include_directories('.')
core_library = static_library('dwell', sources, include_directories: includes,
                              dependencies: libraries)
core = declare_dependency(link_with: core_library, include_directories: includes,
                          dependencies: libraries)
