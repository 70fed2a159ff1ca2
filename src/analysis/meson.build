sources += files(
  'annotation/annotation.c', 'annotation/sampled_functions.c',
  'answer/bottleneck.c', 'answer/critical_path.c', 'answer/hot_spots.c', 'answer/timelines.c',
  'counts/count_metrics.c', 'counts/count_totals.c',
  'diff/diff.c',
  'kvm/vm_exits.c',
  'table/call_tree.c', 'table/cell.c', 'table/sort_key.c', 'table/table.c', 'table/table_keys.c',
)
