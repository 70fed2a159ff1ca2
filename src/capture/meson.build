sources += files(
  'capture.c', 'checkup.c', 'control.c', 'event_loop.c', 'host.c', 'part_hook.c', 'recorder_host.c', 'signals.c',
  'supervisor.c',
  'cost/governor.c', 'cost/interrupt_cost.c', 'cost/slowdown.c',
  'count/count_run.c', 'count/counters.c', 'count/cpu_topology.c', 'count/event_plan.c',
  'count/metric_events.c', 'count/resctrl_counter.c',
  'plan/attributes.c', 'plan/heap_events.c', 'plan/planner.c',
  'stages/feed.c', 'stages/follower.c', 'stages/outbox.c', 'stages/output.c', 'stages/rounds.c',
  'stages/spans.c', 'stages/switch_waits.c', 'stages/thinner.c', 'stages/thread_counts.c',
  'stages/scheduler_time.c', 'stages/syscalls.c', 'stages/unsampled_time.c',
  'target/blocked_thread_poller.c', 'target/cpu_meter.c', 'target/describe.c',
  'target/kernel_layout.c',
  'target/moved_code.c',
  'target/objects.c', 'target/procfs.c', 'target/target.c', 'target/target_pauser.c', 'target/workload.c',
  'transport/clock.c', 'transport/event_set.c', 'transport/priority.c', 'transport/queue.c',
  'transport/readers.c', 'transport/rings.c', 'transport/transport.c',
)

subdir('bpf')
subdir('heap')
subdir('spans')
subdir('syscalls')
