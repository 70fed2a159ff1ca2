#include "view/browser/code_page.h"

#include <ctype.h>

#include "view/annotation/text.h"
#include "view/browser/dialog.h"

static const struct code_row *selected_row(const struct code_page *self)
{
	return &self->layout.rows
			.items[MIN(self->page.scroller.cursor, self->layout.rows.count - 1)];
}

static void lay_out(struct code_page *self)
{
	const struct session *session = self->page.session;
	code_rows_deinit(&self->layout);
	self->rows_by_instruction.count = 0;
	if (self->only_source) {
		code_rows_of_source(&self->layout, self->listing, &self->annotation,
				    session->sources);
		if (self->layout.rows.count)
			return;
		self->only_source = false;
	}
	code_rows_interleave(&self->layout, self->listing, &self->annotation,
			     session->code.no_source ? NULL : session->sources);
	for (uint32_t i = 0; i < self->layout.rows.count; i++)
		if (self->layout.rows.items[i].kind == ROW_INSTRUCTION)
			vector_push(&self->rows_by_instruction, i);
}

static void reload(struct page *page)
{
	struct code_page *self = code_page_of(page);
	struct table_settings settings = page->session->view;
	settings.children = page->session->has_stacks;
	annotation_deinit(&self->annotation);
	annotation_init(&self->annotation, self->listing, page->session->profile, &settings, NULL);
	lay_out(self);
}

// Where only source is shown, it goes to the instruction's innermost line that is there.
static void go_to_instruction(struct code_page *self, uint32_t index)
{
	if (!self->only_source) {
		scroller_jump(&self->page.scroller, self->rows_by_instruction.items[index]);
		return;
	}
	const struct listed_instruction *instruction = &self->listing->instructions.items[index];
	for (uint32_t depth = instruction->place_count; depth--;) {
		const struct line_cost *line =
			annotation_find_line(&self->annotation, &instruction->places[depth]);
		for (size_t i = 0; line && i < self->layout.rows.count; i++)
			if (self->layout.rows.items[i].cost == &line->cost)
				scroller_jump(&self->page.scroller, i);
	}
}

// Lays the rows out again, and stays at the same code.
static void relayout(struct code_page *self)
{
	uint32_t index = selected_row(self)->instruction;
	lay_out(self);
	go_to_instruction(self, index == NO_INSTRUCTION ? 0 : index);
}

static uint64_t heat(const struct code_page *self, size_t position)
{
	const struct cost *cost = self->layout.rows.items[position].cost;
	return cost ? cost->children.period : 0;
}

static bool is_hotter(const struct code_page *self, size_t a, size_t b)
{
	return heat(self, a) > heat(self, b) || (heat(self, a) == heat(self, b) && a < b);
}

// Goes to the next sampled row in the order of heat, or back; and round at the ends.
static void step_by_heat(struct code_page *self, bool cooler, bool from_start)
{
	size_t here = self->page.scroller.cursor, next = SIZE_MAX, first = SIZE_MAX;
	for (size_t i = 0; i < self->layout.rows.count; i++) {
		if (!heat(self, i))
			continue;
		if (first == SIZE_MAX || is_hotter(self, i, first) == cooler)
			first = i;
		if (!from_start && i != here && is_hotter(self, here, i) == cooler &&
		    (next == SIZE_MAX || is_hotter(self, i, next) == cooler))
			next = i;
	}
	if (first == SIZE_MAX)
		session_say(self->page.session, "No samples fell in this function");
	else
		scroller_jump(&self->page.scroller, next == SIZE_MAX ? first : next);
}

static void go_to_hottest(struct page *page)
{
	step_by_heat(code_page_of(page), true, true);
}

static void go_cooler(struct page *page)
{
	step_by_heat(code_page_of(page), true, false);
}

static void go_hotter(struct page *page)
{
	step_by_heat(code_page_of(page), false, false);
}

static void toggle_only_source(struct page *page)
{
	struct code_page *self = code_page_of(page);
	bool wanted = !self->only_source;
	self->only_source = wanted;
	relayout(self);
	if (wanted && !self->only_source)
		session_say(page->session, "No lines are known here; build with -g");
}

static void follow(struct page *page)
{
	struct code_page *self = code_page_of(page);
	const struct code_row *row = selected_row(self);
	if (self->only_source) {
		toggle_only_source(page);
		return;
	}
	const struct listed_instruction *from =
		&self->listing->instructions.items[row->instruction];
	if (row->kind != ROW_INSTRUCTION || from->flow == FLOW_ON) {
		session_say(page->session, "Enter follows jumps, calls and returns");
	} else if (from->flow == FLOW_RETURN) {
		page->session->leaving = true;
	} else if (from->target_index != NO_INSTRUCTION) {
		vector_push(&self->jumped_from, row->instruction);
		go_to_instruction(self, from->target_index);
	} else if (from->target_symbol) {
		code_page_open(page->session, self->listing->binary, from->target_symbol);
	} else {
		session_say(page->session, "The code does not tell where this leads");
	}
}

static void go_back(struct page *page)
{
	struct code_page *self = code_page_of(page);
	if (self->jumped_from.count)
		go_to_instruction(self, self->jumped_from.items[--self->jumped_from.count]);
	else
		page->session->leaving = true;
}

static void find(struct code_page *self, bool forward)
{
	size_t count = self->layout.rows.count, position = self->page.scroller.cursor;
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	for (size_t tried = 0; self->search && tried < count; tried++) {
		position = (position + (forward ? 1 : count - 1)) % count;
		text.size = 0;
		code_page_put_row(&text, self, &self->layout.rows.items[position]);
		if (strcasestr(buffer_text(&text), self->search)) {
			scroller_jump(&self->page.scroller, position);
			return;
		}
	}
	session_say(self->page.session, self->search ? "Not found" : "Search with / first");
}

static void find_next(struct page *page)
{
	find(code_page_of(page), true);
}

static void find_previous(struct page *page)
{
	find(code_page_of(page), false);
}

static void search(struct page *page)
{
	struct code_page *self = code_page_of(page);
	SCOPED(memory_release) char *text = dialog_ask(page, "Search for:", NULL);
	if (!text)
		return;
	if (*text) {
		free(self->search);
		self->search = TAKE(text);
	}
	find_next(page);
}

static void toggle_source(struct page *page)
{
	struct code_page *self = code_page_of(page);
	page->session->code.no_source = !page->session->code.no_source && !self->only_source;
	self->only_source = false;
	relayout(self);
}

static void next_figure(struct page *page)
{
	page->session->code.figure = (page->session->code.figure + 1) % FIGURE_KINDS;
}

static void toggle_global(struct page *page)
{
	page->session->code.global ^= true;
}

static void toggle_hits(struct page *page)
{
	page->session->code.by_hits ^= true;
}

static void toggle_addresses(struct page *page)
{
	code_page_of(page)->addresses ^= true;
}

static void toggle_places(struct page *page)
{
	code_page_of(page)->places ^= true;
}

static void toggle_line_numbers(struct page *page)
{
	code_page_of(page)->hide_line_numbers ^= true;
}

static void toggle_arrows(struct page *page)
{
	code_page_of(page)->hide_arrows ^= true;
}

static void toggle_jump_counts(struct page *page)
{
	code_page_of(page)->show_jump_counts ^= true;
}

static void next_event(struct page *page)
{
	session_switch_event(page->session, 1);
}

// The function's name comes from the target, so only its harmless characters name the file.
static char *file_name_for(const char *function)
{
	enum { LONGEST = 100 };
	char *name = string_printf("%.*s.annotation", LONGEST, function);
	for (char *next = name; *next; next++)
		if (!isalnum((unsigned char)*next) && (*next != '.' || next == name))
			*next = '_';
	return name;
}

static void write_code(struct page *page, FILE *out)
{
	const struct code_page *self = code_page_of(page);
	struct annotation_text text = {
		.listing = self->listing,
		.columns = &self->annotation,
		.column_count = 1,
		.event_name = session_event_name(page->session),
		.style = &page->session->code,
		.files = page->session->sources,
		.brief = !self->addresses,
	};
	annotation_print(out, &text);
}

static void save(struct page *page)
{
	SCOPED(memory_release) char *path = file_name_for(code_page_of(page)->listing->name);
	session_save(page, path, write_code);
}

static const struct binding bindings[] = {
	{ PRESS_ENTER, "Enter", "Follow a jump or call; go from a line to its code", follow },
	{ PRESS_ESCAPE, "Esc", "Go back from a jump, or leave the function", go_back },
	{ PRESS_BACKSPACE, .act = go_back },
	{ 'H', "H", "Go to the hottest place", go_to_hottest },
	{ '\t', "Tab", "Go to the next hottest; Shift-Tab goes back", go_cooler },
	{ PRESS_BACK_TAB, .act = go_hotter },
	{ '/', "/ n N", "Search; find the next; find the one before", search },
	{ 'n', .act = find_next },
	{ 'N', .act = find_previous },
	{ 'S', "S", "Source alone, with each line's share", toggle_only_source },
	{ 's', "s", "Show or hide source among the instructions", toggle_source },
	{ 'e', "e", "Next event", next_event },
	{ 't', "t", "Percentages, periods or samples", next_figure },
	{ 'p', "p", "Percentages of the function, or of the whole", toggle_global },
	{ 'b', "b", "Percentages by weight, or by number of samples", toggle_hits },
	{ 'o', "o", "Addresses, or offsets in the function", toggle_addresses },
	{ 'O', .act = toggle_addresses },
	{ 'k', "k l", "Show or hide line numbers; each instruction's line", toggle_line_numbers },
	{ 'l', .act = toggle_places },
	{ 'j', "j J", "Show or hide jump arrows; how many jumps lead here", toggle_arrows },
	{ 'J', .act = toggle_jump_counts },
	{ 'P', "P", "Save as FUNCTION.annotation", save },
	{ 0 },
};

static void destroy(struct page *page)
{
	struct code_page *self = code_page_of(page);
	code_rows_deinit(&self->layout);
	annotation_deinit(&self->annotation);
	listing_destroy(self->listing);
	vector_deinit(&self->rows_by_instruction);
	vector_deinit(&self->jumped_from);
	free(self->search);
	free(self);
}

static const struct page_kind kind = {
	.bindings = bindings,
	.hints = "Tab next hottest  Enter follow  S source only  / search  ? help  q back",
	.summarize = code_page_summarize,
	.draw = code_page_draw,
	.reload = reload,
	.destroy = destroy,
};

static struct error *disassemble(struct session *session, const struct sampled_function *function,
				 struct listing **out)
{
	session_announce(session, "Disassembling");
	if (session->live)
		live_borrow_binaries(session->live);
	struct error *err =
		sampled_function_list(function, session->profile, session->code.intel_syntax, out);
	if (session->live)
		live_return_binaries(session->live);
	return err;
}

void code_page_open(struct session *session, struct binary *binary, const struct symbol *symbol)
{
	struct listing *listing = NULL;
	SCOPED(error_release)
	struct error *err =
		disassemble(session, &(struct sampled_function){ binary, symbol }, &listing);
	if (err) {
		SCOPED(memory_release) char *text = error_text(err);
		dialog_show(session, "No code to show", text);
		return;
	}
	struct code_page *self = NEW(struct code_page);
	self->page = (struct page){ &kind, session };
	self->listing = listing;
	vector_push(&session->pages, &self->page);
	reload(&self->page);
	scroller_fit(&self->page.scroller, self->layout.rows.count, session_body_rows() - 1);
	go_to_hottest(&self->page);
}
