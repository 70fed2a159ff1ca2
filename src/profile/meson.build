sources += files(
  'fade.c', 'filter.c', 'live.c', 'naming.c', 'own_function.c', 'processes.c', 'profile.c',
)
