subdir('bpf')
