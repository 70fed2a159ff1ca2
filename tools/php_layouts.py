"""Prints src/runtime/php/layouts.c, from the headers of each PHP that is named.

    python3 -m tools.php_layouts /usr/include/php/20220829 ... > src/runtime/php/layouts.c
"""
import re
import sys
from pathlib import Path

from .c_layouts import at, evaluate, print_table, same_places

PROLOGUE = '#include <php.h>\n#include "runtime/php/layout.h"'
LAYOUT = {
    "globals_call": at("zend_executor_globals", "current_execute_data"),
    "function_source": at("zend_op_array", "filename"),
    "function_oplines": at("zend_op_array", "opcodes"),
    "function_opline_count": at("zend_op_array", "last"),
}
# What layout.h takes to be the same in every version.
FIXED = [
    *same_places("struct php_call", "zend_execute_data", opline="opline", function="func",
                 flags="This.u1.type_info", previous="prev_execute_data"),
    *same_places("struct php_function_head", "zend_op_array", type="type", name="function_name",
                 scope="scope"),
    *same_places("struct php_string", "zend_string", hash="h", length="len"),
    f"sizeof(struct php_string) == {at('zend_string', 'val')}",
    f"{at('zend_op_array', 'filename')} + 8 == {at('zend_op_array', 'line_start')}",
    f"{at('zend_op_array', 'filename')} + 12 == {at('zend_op_array', 'line_end')}",
    "FUNCTION_INTERNAL == ZEND_INTERNAL_FUNCTION",
    "CALL_FLAG_TOP == ZEND_CALL_TOP",
    f"CLASS_NAME == {at('zend_class_entry', 'name')}",
    "OPLINE_SIZE == sizeof(zend_op)",
    f"OPLINE_LINE == {at('zend_op', 'lineno')}",
]


def row(headers: Path) -> str:
    folders = [headers, headers / "main", headers / "Zend", headers / "TSRM"]
    major, minor, api = re.findall(r"= (\d+)", evaluate(PROLOGUE, folders, {
        "major": "PHP_MAJOR_VERSION", "minor": "PHP_MINOR_VERSION", "api": "ZEND_MODULE_API_NO"},
        []))
    return (f'{{ "API{api},NTS", {evaluate(PROLOGUE, folders, LAYOUT, FIXED)} }}, '
            f"// {major}.{minor}")


if __name__ == "__main__":
    print_table("php", sorted(row(Path(argument)) for argument in sys.argv[1:]))
