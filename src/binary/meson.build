libraries += [
  dependency('libelf'), dependency('libdw'), dependency('zlib'), dependency('liblzma'),
  dependency('libzstd'), cc.find_library('iberty'),
]
