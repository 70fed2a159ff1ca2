// Boxes and prompts over the current page. Each returns when the user has answered.
#pragma once

#include "view/browser/session.h"

// The index of the chosen item, or -1.
int dialog_choose(struct session *session, const char *title, const string_vector *items,
		  size_t preselected);
// Shows lines of text, wrapped at blanks.
void dialog_show(struct session *session, const char *title, const char *text);

// Reads a line on the last row, and the caller frees it; NULL if the user gave up. `changed` may be
// NULL, or else is told of each edit.
char *dialog_ask(struct page *page, const char *prompt,
		 void (*changed)(struct page *page, const char *text));
