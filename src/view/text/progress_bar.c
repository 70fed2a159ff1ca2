#include "view/text/progress_bar.h"

#include "base/units.h"

#define FIRST_DELAY_NS (500 * NS_PER_MS)
#define REDRAW_NS (100 * NS_PER_MS)
enum { WIDTH = 30 };

void progress_bar_start(struct progress_bar *bar, const char *label)
{
	*bar = (struct progress_bar){ 0 };
	if (isatty(STDERR_FILENO))
		*bar = (struct progress_bar){ label, monotonic_ns() + FIRST_DELAY_NS };
}

void progress_bar_update(void *context, double fraction)
{
	struct progress_bar *bar = context;
	if (!bar->label || fraction < 0 || monotonic_ns() < bar->due_ns)
		return;
	char cells[WIDTH + 1] = { 0 };
	memset(cells, ' ', WIDTH);
	memset(cells, '#', (size_t)(MIN(fraction, 1) * WIDTH));
	// The cursor is left at the start of the line, so that a note overwrites the bar.
	fprintf(stderr, "%s [%s] %3.0f%%\033[K\r", bar->label, cells, 100 * fraction);
	bar->drawn = true;
	bar->due_ns = monotonic_ns() + REDRAW_NS;
}

void progress_bar_end(struct progress_bar *bar)
{
	if (bar->drawn)
		fputs("\033[K", stderr);
	*bar = (struct progress_bar){ 0 };
}
