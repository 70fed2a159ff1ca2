// page.html with its style and script filled in, before and after the place for the data. embed.py
// defines these at build time.
#pragma once

extern const char page_template_head[], page_template_tail[];
