sources += files(
  'event_list.c', 'health_text.c', 'probe_text.c', 'span_text.c', 'vm_exit_table.c',
  'annotation/code_rows.c', 'annotation/report.c', 'annotation/text.c',
  'browser/browser.c', 'browser/code_drawing.c', 'browser/code_page.c', 'browser/dialog.c',
  'browser/outline.c', 'browser/pen.c', 'browser/row_details.c', 'browser/screen.c',
  'browser/scroller.c', 'browser/session.c', 'browser/table_drawing.c', 'browser/table_page.c',
  'browser/table_zoom.c',
  'records/build_ids.c', 'records/clock_text.c', 'records/counts.c', 'records/dump.c',
  'records/event_text.c', 'records/header.c', 'records/side_text.c', 'records/thread_counts.c',
  'report/call_graph.c', 'report/diff_text.c', 'report/fields.c', 'report/grid.c',
  'report/report.c', 'report/rows.c', 'report/top_text.c',
  'lock_text.c',
  'sched/cpu_map.c', 'sched/delay_table.c', 'sched/sched_text.c', 'sched/timehist.c',
  'sched/timehist_summary.c',
  'script/fields.c', 'script/frame_text.c', 'script/hardware_text.c', 'script/script.c',
  'script/trace_text.c',
  'stat/count_lines.c', 'stat/count_report.c', 'stat/count_script.c', 'stat/metric_lines.c',
  'summary/answer_json.c', 'summary/command_text.c', 'summary/heap_text.c',
  'summary/sentences.c', 'summary/summary.c',
  'text/json.c', 'text/progress_bar.c', 'text/put.c', 'text/status_line.c', 'text/terminal.c',
)

libraries += [dependency('ncursesw')]

subdir('export')
subdir('page')
subdir('trace')
