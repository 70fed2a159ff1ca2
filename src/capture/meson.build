sources += files(
  'capture.c', 'checkup.c', 'control.c', 'host.c', 'part_hook.c', 'procfs.c', 'signals.c',
  'target.c', 'workload.c',
  'count/count_run.c', 'count/counters.c', 'count/event_plan.c', 'count/resctrl_counter.c',
  'live/attributes.c', 'live/clock.c', 'live/describe.c', 'live/event_set.c', 'live/feed.c',
  'live/follower.c', 'live/glimpse.c', 'live/holder.c', 'live/kernel_layout.c', 'live/outbox.c',
  'live/plan.c', 'live/priority.c', 'live/queue.c', 'live/readers.c', 'live/rings.c',
  'live/supervisor.c', 'live/switch_waits.c', 'live/thinner.c', 'live/thread_counts.c',
)

subdir('bpf')
