#include "view/browser/scroller.h"

#include "view/browser/screen.h"

enum { SIDEWAYS_STEP = 8, SIDEWAYS_MOST = 4096, EDGE = 2 };

static size_t back(size_t position, size_t steps)
{
	return position - MIN(position, steps);
}

void scroller_fit(struct scroller *scroller, size_t count, int height)
{
	scroller->count = count;
	scroller->height = (size_t)MAX(height, 1);
	scroller->cursor = MIN(scroller->cursor, back(count, 1));
	scroller->top = MIN(scroller->top, MIN(scroller->cursor, back(count, scroller->height)));
	scroller->top = MAX(scroller->top, back(scroller->cursor + 1, scroller->height));
}

bool scroller_press(struct scroller *scroller, int key)
{
	switch (key) {
	case PRESS_UP:
		scroller->cursor = back(scroller->cursor, 1);
		break;
	case PRESS_DOWN:
		scroller->cursor++;
		break;
	case PRESS_PAGE_UP:
		scroller->cursor = back(scroller->cursor, scroller->height);
		scroller->top = back(scroller->top, scroller->height);
		break;
	case PRESS_PAGE_DOWN:
	case ' ':
		scroller->cursor += scroller->height;
		scroller->top += scroller->height;
		break;
	case PRESS_HOME:
		scroller->cursor = 0;
		break;
	case PRESS_END:
		scroller->cursor = scroller->count;
		break;
	case PRESS_LEFT:
		scroller->left = MAX(scroller->left - SIDEWAYS_STEP, 0);
		break;
	case PRESS_RIGHT:
		scroller->left = MIN(scroller->left + SIDEWAYS_STEP, SIDEWAYS_MOST);
		break;
	default:
		return false;
	}
	return true;
}

void scroller_jump(struct scroller *scroller, size_t position)
{
	scroller->cursor = position;
	if (position < scroller->top + EDGE || position + EDGE >= scroller->top + scroller->height)
		scroller->top = back(position, scroller->height / 2);
}
