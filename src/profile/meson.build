sources += files(
  'annotation.c', 'bottleneck.c', 'call_tree.c', 'cell.c', 'count_metrics.c', 'count_totals.c',
  'critical_path.c', 'diff.c', 'fade.c', 'filter.c', 'hot_spots.c', 'live.c', 'naming.c',
  'own_function.c', 'processes.c', 'profile.c', 'sampled_functions.c', 'sort_key.c', 'table.c',
  'table_keys.c', 'timelines.c', 'vm_exits.c',
)
