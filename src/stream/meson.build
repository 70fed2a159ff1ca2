sources += files(
  'deferred.c', 'inject.c', 'order.c', 'pipeline.c', 'sched_merge.c', 'tally.c', 'throttles.c',
  'workers.c',
  'writing/file_sink.c', 'writing/heap_ledger.c', 'writing/part.c', 'writing/sampled_names.c',
  'writing/triggers.c', 'writing/window.c',
)
