sources += files(
  'annotation/annotation.c', 'annotation/sampled_functions.c',
  'answer/answer.c', 'answer/critical_path.c', 'answer/findings.c', 'answer/hot_spots.c',
  'answer/objects.c', 'answer/overheads.c', 'answer/own_code.c', 'answer/parallelism.c',
  'answer/pools.c', 'answer/requests.c', 'answer/subject.c', 'answer/timelines.c',
  'answer/wait_chains.c',
  'counts/count_metrics.c', 'counts/count_totals.c', 'counts/metric_bindings.c',
  'diff/diff.c', 'diff/renamed.c',
  'kvm/vm_exits.c',
  'locks/lock_table.c', 'locks/lock_type.c', 'locks/lock_waits.c',
  'sched/delays.c', 'sched/history.c', 'sched/sched_trace.c',
  'heap/heap_use.c',
  'spans/spans.c',
  'table/call_tree.c', 'table/callers.c', 'table/cell.c', 'table/sort_key.c', 'table/table.c',
  'table/table_keys.c',
)

subdir('trace')
