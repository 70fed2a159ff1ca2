// Takes event text apart, without asking what any name means.
#pragma once

#include "base/containers/vector.h"
#include "base/error.h"

struct term {
	char *name;
	char *value; // Without its quotes; NULL in a bare term.
};
typedef VECTOR(struct term) term_vector;

// HEAD[/TERMS/[MODIFIERS]]. Colons in the head may belong to a tracepoint, a breakpoint or
// modifiers: only its meaning tells.
struct event_phrase {
	char *text; // All of it.
	char *head;
	bool has_terms;
	term_vector terms;
	char *modifiers; // Those after the terms, or NULL.
};

// [NAME]{PHRASE,...}[:MODIFIERS], or one phrase alone.
struct event_clause {
	VECTOR(struct event_phrase) phrases;
	bool is_group;
	char *name, *modifiers; // Or NULL.
};
typedef VECTOR(struct event_clause) clause_vector;

// Both append, also some when they fail.
struct error *event_syntax_parse(const char *text, clause_vector *clauses);
struct error *terms_parse(const char *text, term_vector *terms); // "event=0x2e,edge,name='a,b'"

// Usable as guards.
void clauses_deinit(clause_vector *clauses);
void terms_deinit(term_vector *terms);
