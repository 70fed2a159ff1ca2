libraries += [dependency('libelf'), dependency('libdw'), dependency('zlib'), dependency('liblzma')]
