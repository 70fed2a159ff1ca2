#include "view/text/status_line.h"

#include "base/units.h"

static struct error *draw(struct sink *sink, const struct machine *machine, uint64_t time_ns)
{
	struct status_line *line = CONTAINER_OF(sink, struct status_line, sink);
	const struct health *health = &line->recording->health;
	fprintf(stderr, "\rRecording for %.1f s: %s samples, %s lost. Ctrl-C ends it.\033[K\r",
		(double)health->capture.duration_ns / (double)NS_PER_S,
		format_count(health->samples).text, format_count(health_lost_samples(health)).text);
	line->drawn = true;
	return NULL;
}

void status_line_init(struct status_line *line, const struct recording *recording)
{
	*line = (struct status_line){ .sink.round = draw, .recording = recording };
}

void status_line_deinit(struct status_line *line)
{
	if (line->drawn)
		fputs("\r\033[K", stderr);
	line->drawn = false;
}
