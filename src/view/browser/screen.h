// Owns the terminal while the browser runs: keys, size, and giving it back whatever happens.
#pragma once

#include "base/error.h"

// Keys beyond the bytes that stand for themselves.
enum {
	PRESS_UP = 0x100,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_ENTER,
	PRESS_ESCAPE,
	PRESS_BACKSPACE,
	PRESS_BACK_TAB,
	PRESS_F1,
	PRESS_NOTHING, // No key, but the screen should be drawn again.
	PRESS_QUIT, // The browser must end. From now on nothing else is read.
};

struct screen;

bool screen_is_possible(void);
// One at a time, on the main thread. A signal that would end the process gives PRESS_QUIT, and
// takes effect when the screen is destroyed. So does `end_fd` once it is readable, unless it is -1.
struct error *screen_create(int end_fd, struct screen **out);
void screen_destroy(struct screen *screen);
DEFINE_RELEASE(screen)

int screen_rows(void);
int screen_columns(void);
void screen_clear(void);
void screen_show(void); // At once, ahead of slow work.

// Shows what was drawn, and waits for a key or for `wake_fd`, which may be -1, to be readable.
int screen_read_key(struct screen *screen, int wake_fd);
