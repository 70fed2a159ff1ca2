// The JSON files in which CPU vendors describe events and metrics. json-c is loaded when first
// needed.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

// A value in a file, which may be absent. It lasts for the call that is given the file's root.
struct json_node {
	const struct json_c *library;
	struct json_object *object; // NULL if absent.
	const char *key; // In the object around it, or NULL.
};
typedef VECTOR(struct json_node) json_node_vector;

typedef struct error *vendor_json_fn(struct json_node root, void *context);

// Calls `take` for the file, or for each *.json in the folder.
struct error *vendor_json_read(const char *path, vendor_json_fn *take, void *context);
struct error *vendor_json_parse(struct buffer *text, vendor_json_fn *take, void *context);

struct json_node json_node_member(struct json_node node, const char *key);
// A member as text, or NULL. Intel writes "null" and "na" for what is not there.
const char *json_node_text(struct json_node node, const char *key);
const char *json_node_value(struct json_node node); // The same for the node itself.
// Appends the items of an array, or the members of an object.
void json_node_children(struct json_node node, json_node_vector *out);
// The same for the first of two members that the root has, or for the root if it is an array.
void json_node_entries(struct json_node root, const char *key, const char *other_key,
		       json_node_vector *out);
