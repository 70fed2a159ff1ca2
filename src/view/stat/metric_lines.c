#include "view/stat/metric_lines.h"

#include <math.h>

#include "base/text.h"
#include "view/text/json.h"
#include "view/text/put.h"

enum { MIN_COLUMN_WIDTH = 20 };

static void put_cell(struct buffer *out, const struct count_layout *layout,
		     const struct metric_binding *binding, const char *text)
{
	int width = MAX(MIN_COLUMN_WIDTH, (int)strlen(binding->heading));
	buffer_put_text(out, layout->separator ? "" : " ");
	put_name(out, text, layout->separator ? 0 : width);
	buffer_put_text(out, layout->separator ?: " ");
}

void metric_heading_put(struct buffer *out, const struct count_layout *layout, bool is_stamped,
			const metric_binding_vector *bindings)
{
	if (layout->json)
		return;
	count_lead_heading_put(out, layout, is_stamped);
	vector_for_each(binding, bindings)
		put_cell(out, layout, binding, binding->heading);
	buffer_put_u8(out, '\n');
}

static void put_values(struct buffer *out, const struct count_layout *layout,
		       const metric_binding_vector *bindings, const struct count_metric *metrics)
{
	for (size_t i = 0; i < bindings->count; i++) {
		const char *missing = layout->json ? "none" : layout->separator ? "" : "nan";
		SCOPED(memory_release)
		char *text = metrics[i].unit && !isnan(metrics[i].value) ?
				     string_printf("%.*f", count_metric_decimals(&metrics[i]),
						   metrics[i].value) :
				     string_copy(missing);
		if (layout->json) {
			SCOPED(buffer_deinit) struct buffer key = { 0 };
			json_string(&key, NULL, bindings->items[i].heading);
			buffer_printf(out, "%s%s : \"%s\"", i ? ", " : "", buffer_text(&key), text);
		} else {
			put_cell(out, layout, &bindings->items[i], text);
		}
	}
	buffer_put_text(out, layout->json ? "}\n" : "\n");
}

void metric_lines_put(struct buffer *out, const struct count_layout *layout, const char *stamp,
		      const struct count_totals *totals)
{
	const struct count_row *rows = totals->rows.items;
	for (size_t first = 0, end = 0; first < totals->rows.count; first = end) {
		SCOPED(memory_release)
		struct count_metric *metrics =
			memory_alloc(totals->metrics->count, sizeof *metrics);
		bool is_idle = true;
		for (; end < totals->rows.count && count_rows_share_place(&rows[first], &rows[end]);
		     end++) {
			is_idle &= rows[end].value.mean <= 0;
			vector_for_each(metric, &rows[end].metrics)
				metrics[metric->binding] = *metric;
		}
		if (is_idle && layout->hide_idle)
			continue;
		count_lead_put(out, layout, stamp, &rows[first]);
		put_values(out, layout, totals->metrics, metrics);
	}
}
