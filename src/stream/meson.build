sources += files(
  'deferred.c', 'file_sink.c', 'heap_ledger.c', 'inject.c', 'order.c', 'part.c', 'pipeline.c', 'sampled_names.c',
  'sched_merge.c', 'tally.c', 'throttles.c', 'triggers.c', 'window.c', 'workers.c',
)
