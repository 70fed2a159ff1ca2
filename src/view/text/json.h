// Writes JSON text. Commas are added as needed. Strings may hold any bytes: broken UTF-8 becomes
// U+FFFD, and "<" is escaped, so that the text is safe inside an HTML script element.
#pragma once

#include "base/buffer.h"

// `key` is NULL for the outermost value and in an array.
void json_open(struct buffer *out, const char *key, char bracket); // '{' or '['.
void json_close(struct buffer *out, char bracket); // '}' or ']'.
void json_string(struct buffer *out, const char *key, const char *value); // NULL gives null.
void json_u64(struct buffer *out, const char *key, uint64_t value);
void json_i64(struct buffer *out, const char *key, int64_t value);
void json_double(struct buffer *out, const char *key, double value); // null unless finite.
void json_bool(struct buffer *out, const char *key, bool value);
// Starts a value that the caller appends.
void json_key(struct buffer *out, const char *key);
