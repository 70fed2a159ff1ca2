"""Prints src/runtime/ruby/layouts.c, from the source of each Ruby that is named.

    python3 -m tools.ruby_layouts SOURCE:CONFIG ... > src/runtime/ruby/layouts.c

Ruby does not install its interpreter's headers, so SOURCE is an unpacked release. CONFIG is the
folder above ruby/config.h in a build of it, such as /usr/include/x86_64-linux-gnu/ruby-3.1.0.
"""
import re
import sys
from pathlib import Path

from .c_layouts import at, evaluate, print_table, same_places

PROLOGUE = """
#define RUBY_EXPORT 1
#include "iseq.c"
#include "internal/class.h"
#include "symbol.h"
#include "vm_insnhelper.h"
#include "ruby/version.h"
#define ruby_version our_ruby_version
#include "runtime/ruby/layout.h"
"""
BODY, STRING, ARRAY = "struct rb_iseq_constant_body", "struct RString", "struct RArray"
CLASS = "struct RClass_and_rb_classext_t"

LAYOUT = {
    "thread_context": at("rb_thread_t", "ec"),
    "frame_size": "sizeof(rb_control_frame_t)",
    "body_size": at(BODY, "iseq_size"),
    "body_code": at(BODY, "iseq_encoded"),
    "body_path": at(BODY, "location.pathobj"),
    "body_label": at(BODY, "location.label"),
    "body_first_line": at(BODY, "location.first_lineno"),
    "first_line_shift": f"sizeof((({BODY} *)0)->location.first_lineno) == sizeof(VALUE)",
    "body_entries": at(BODY, "insns_info.body"),
    "body_entry_count": at(BODY, "insns_info.size"),
    "body_index": at(BODY, "insns_info.succ_index_table"),
    "entry_size": "sizeof(struct iseq_insn_info_entry)",
    "string_pointer": at(STRING, "as.heap.ptr"),
    "string_embedded": at(STRING, "as.embed.ary"),
    "string_on_heap_flag": "RSTRING_NOEMBED",
    "array_pointer": at(ARRAY, "as.heap.ptr"),
    "array_embedded": at(ARRAY, "as.ary"),
    "array_embedded_flag": "RARRAY_EMBED_FLAG",
    "class_singleton_flag": "RUBY_FL_SINGLETON",
    "last_operator_id": "tLAST_OP_ID",
    "last_builtin_serial": "tNEXT_ID - 1",
}
UP_TO_3_1 = {
    "string_length": at(STRING, "as.heap.len"),
    "embedded_length_mask": "RSTRING_EMBED_LEN_MASK",
    "embedded_length_shift": "RSTRING_EMBED_LEN_SHIFT",
    "class_extension": at("struct RClass", "ptr"),
    "extension_variables": at("rb_classext_t", "iv_tbl"),
    "table_bound": at("st_table", "entries_bound"),
    "table_entries": at("st_table", "entries"),
}
FROM_3_3 = {
    "string_length": at(STRING, "len"),
    "class_path": at(CLASS, "classext.classpath"),
    "class_attached": at(CLASS, "classext.as.singleton_class.attached_object"),
}
# What layout.h takes to be the same in every version.
FIXED = [
    *same_places("struct ruby_context", "rb_execution_context_t", stack="vm_stack",
                 stack_words="vm_stack_size", frame="cfp", thread="thread_ptr"),
    *same_places("struct ruby_control_frame", "rb_control_frame_t", pc="pc", iseq="iseq",
                 environment="ep"),
    *same_places("struct ruby_method_entry", "rb_callable_method_entry_t", called_id="called_id",
                 owner="owner"),
    *same_places("struct ruby_method_entry", "struct vm_svar", defined_class="cref_or_me"),
    "VM_ENV_DATA_INDEX_ME_CREF == -2 && VM_ENV_DATA_INDEX_SPECVAL == -1",
    *(f"FRAME_{name} == VM_FRAME_{name}" for name in (
        "MAGIC_MASK", "MAGIC_METHOD", "MAGIC_TOP", "MAGIC_CFUNC", "MAGIC_IFUNC", "MAGIC_DUMMY",
        "FLAG_FINISH")),
    "ENVIRONMENT_FLAG_LOCAL == VM_ENV_FLAG_LOCAL",
    *(f"OBJECT_{name} == RUBY_T_{name}" for name in ("CLASS", "MODULE", "STRING", "ARRAY")),
    "MEMO_TYPE_MASK == (IMEMO_MASK << RUBY_FL_USHIFT | RUBY_T_MASK)",
    "MEMO_SPECIAL_VARIABLES == (imemo_svar << RUBY_FL_USHIFT | RUBY_T_IMEMO)",
    "MEMO_METHOD_ENTRY == (imemo_ment << RUBY_FL_USHIFT | RUBY_T_IMEMO)",
    f"ISEQ_BODY == {at('rb_iseq_t', 'body')}",
    f"8 * BODY_HEAD_WORDS > {LAYOUT['body_index']}",
    f"{at('struct iseq_insn_info_entry', 'line_no')} == 0",
    f"SYMBOLS_CHUNKS == {at('rb_symbols_t', 'ids')} && sizeof(rb_symbols_t) == 32",
    "ID_SCOPE_BITS == RUBY_ID_SCOPE_SHIFT",
    "INDEX_COUNTED_POSITIONS == IMMEDIATE_TABLE_SIZE",
    f"INDEX_HEAD_SIZE == {at('struct succ_index_table', 'succ_part')}",
    f"INDEX_BLOCK_BITS == {at('struct succ_dict_block', 'bits')}",
    "INDEX_BLOCK_SIZE == sizeof(struct succ_dict_block)",
]


def row(source: Path, config: Path) -> str:
    major, minor = map(int, re.findall(r"#define RUBY_API_VERSION_M\w+ (\d+)",
                                       (source / "include/ruby/version.h").read_text()))
    values = LAYOUT | (UP_TO_3_1 if (major, minor) <= (3, 1) else FROM_3_3)
    folders = [config, source, source / "include", source / "prism"]
    return f"{{ {major}, {minor}, {evaluate(PROLOGUE, folders, values, FIXED)} }},"


if __name__ == "__main__":
    print_table("ruby", sorted(row(*map(Path, word.split(":"))) for word in sys.argv[1:]))
