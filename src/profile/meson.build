sources += files(
  'blocks.c', 'fade.c', 'filter.c', 'label.c', 'live.c', 'merge.c', 'naming.c', 'own_function.c',
  'parallelism.c', 'processes.c', 'profile.c', 'samples.c',
)
