sources += files('event_fields.c', 'summary_table.c', 'trace_lines.c', 'values.c')
