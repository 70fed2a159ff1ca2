// Joins call chains that the kernel wrote in two parts. Since Linux 6.19 a sample can end in a
// cookie, and a later record brings the user part when the thread leaves the kernel.
#pragma once

#include "format/source.h"

// Takes over `inner`, whose records are in time order, and keeps that order. If no event defers
// its call chains, it returns `inner` itself. A stack whose second part never comes is marked cut.
struct source *deferred_create(struct source *inner);
