sources += files(
  'annotation_report.c', 'annotation_text.c', 'answer.c', 'code_rows.c', 'count_lines.c',
  'count_report.c', 'event_text.c', 'health_text.c', 'json.c', 'padded.c', 'probe_text.c',
  'progress_bar.c', 'status_line.c', 'summary.c', 'terminal.c', 'top_text.c', 'vm_exit_table.c',
  'browser/browser.c', 'browser/code_drawing.c', 'browser/code_page.c', 'browser/dialog.c',
  'browser/outline.c', 'browser/pen.c', 'browser/row_details.c', 'browser/screen.c',
  'browser/scroller.c', 'browser/session.c', 'browser/table_drawing.c', 'browser/table_page.c',
  'browser/table_zoom.c',
  'records/build_ids.c', 'records/clock_text.c', 'records/counts.c', 'records/dump.c',
  'records/event_text.c', 'records/header.c', 'records/side_text.c', 'records/thread_counts.c',
  'report/call_graph.c', 'report/diff_text.c', 'report/fields.c', 'report/grid.c',
  'report/report.c', 'report/rows.c',
  'script/fields.c', 'script/frame_text.c', 'script/hardware_text.c', 'script/script.c',
  'script/trace_text.c',
)

libraries += [dependency('ncursesw')]

subdir('export')
subdir('page')
