#include "kernel/events/vendor_json.h"

#include <json-c/json.h>

#include "base/file.h"
#include "base/library.h"
#include "base/text.h"

enum { MAX_FILE_SIZE = 64 << 20 }; // Intel's largest is 6 MB.

struct json_c {
	LIBRARY_FUNCTION(json_tokener_parse_verbose);
	LIBRARY_FUNCTION(json_tokener_error_desc);
	LIBRARY_FUNCTION(json_object_put);
	LIBRARY_FUNCTION(json_object_is_type);
	LIBRARY_FUNCTION(json_object_object_get_ex);
	LIBRARY_FUNCTION(json_object_get_string);
	LIBRARY_FUNCTION(json_object_array_length);
	LIBRARY_FUNCTION(json_object_array_get_idx);
	LIBRARY_FUNCTION(json_object_object_length);
	LIBRARY_FUNCTION(json_object_iter_begin);
	LIBRARY_FUNCTION(json_object_iter_next);
	LIBRARY_FUNCTION(json_object_iter_peek_name);
	LIBRARY_FUNCTION(json_object_iter_peek_value);
};

static const struct library_symbol json_c_symbols[] = {
	LIBRARY_SYMBOL(struct json_c, json_tokener_parse_verbose),
	LIBRARY_SYMBOL(struct json_c, json_tokener_error_desc),
	LIBRARY_SYMBOL(struct json_c, json_object_put),
	LIBRARY_SYMBOL(struct json_c, json_object_is_type),
	LIBRARY_SYMBOL(struct json_c, json_object_object_get_ex),
	LIBRARY_SYMBOL(struct json_c, json_object_get_string),
	LIBRARY_SYMBOL(struct json_c, json_object_array_length),
	LIBRARY_SYMBOL(struct json_c, json_object_array_get_idx),
	LIBRARY_SYMBOL(struct json_c, json_object_object_length),
	LIBRARY_SYMBOL(struct json_c, json_object_iter_begin),
	LIBRARY_SYMBOL(struct json_c, json_object_iter_next),
	LIBRARY_SYMBOL(struct json_c, json_object_iter_peek_name),
	LIBRARY_SYMBOL(struct json_c, json_object_iter_peek_value),
	{ 0 },
};

struct error *vendor_json_parse(struct buffer *text, vendor_json_fn *take, void *context)
{
	struct json_c json;
	struct error *err = library_load("libjson-c.so.5", "libjson-c5", json_c_symbols, &json);
	if (err)
		return err;
	enum json_tokener_error failure;
	struct json_object *root = json.json_tokener_parse_verbose(lines_make(text).next, &failure);
	if (failure == json_tokener_success)
		err = take((struct json_node){ &json, root }, context);
	else
		err = error_create(0, "not JSON: %s", json.json_tokener_error_desc(failure));
	json.json_object_put(root);
	return error_hint(err, "give the file as the CPU's vendor publishes it");
}

static struct error *read_file(const char *path, vendor_json_fn *take, void *context)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	struct error *err = file_read(path, MAX_FILE_SIZE, &text);
	return err ? err : error_wrap(vendor_json_parse(&text, take, context), "%s", path);
}

struct error *vendor_json_read(const char *path, vendor_json_fn *take, void *context)
{
	struct stat status;
	if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
		return read_file(path, take, context);
	SCOPED(string_vector_deinit) string_vector names = { 0 };
	struct error *err = file_list_folder(path, &names);
	vector_for_each(name, &names) {
		SCOPED(memory_release) char *file = string_printf("%s/%s", path, *name);
		if (!err && text_ends_with(file, ".json"))
			err = read_file(file, take, context);
	}
	return err;
}

struct json_node json_node_member(struct json_node node, const char *key)
{
	struct json_node member = { node.library, NULL, key };
	node.library->json_object_object_get_ex(node.object, key, &member.object);
	return member;
}

const char *json_node_value(struct json_node node)
{
	const char *text = node.library->json_object_get_string(node.object);
	return text && *text && !text_equal(text, "null") && !text_equal(text, "na") ? text : NULL;
}

const char *json_node_text(struct json_node node, const char *key)
{
	return json_node_value(json_node_member(node, key));
}

void json_node_children(struct json_node node, json_node_vector *out)
{
	const struct json_c *json = node.library;
	if (json->json_object_is_type(node.object, json_type_array)) {
		for (size_t i = 0; i < json->json_object_array_length(node.object); i++)
			vector_push(out, (struct json_node){ json, json->json_object_array_get_idx(
									   node.object, i) });
	} else if (json->json_object_is_type(node.object, json_type_object)) {
		struct json_object_iterator at = json->json_object_iter_begin(node.object);
		for (int left = json->json_object_object_length(node.object); left > 0; left--) {
			vector_push(out, (struct json_node){
						 json, json->json_object_iter_peek_value(&at),
						 json->json_object_iter_peek_name(&at) });
			json->json_object_iter_next(&at);
		}
	}
}

void json_node_entries(struct json_node root, const char *key, const char *other_key,
		       json_node_vector *out)
{
	if (root.library->json_object_is_type(root.object, json_type_object)) {
		struct json_node list = json_node_member(root, key);
		root = list.object ? list : json_node_member(root, other_key);
	}
	json_node_children(root, out);
}
