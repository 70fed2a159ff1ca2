"""Prints src/runtime/python/layouts.c, from the headers of each CPython that is named.

    python3 -m tools.python_layouts PREFIX/include/python3.9 ... > src/runtime/python/layouts.c

A new minor version needs its folder here, and a line below only if CPython has renamed a field.
"""
import re
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

INTERPRETER, THREAD, CODE = "PyInterpreterState", "PyThreadState", "PyCodeObject"
GIL, FRAME, STRING = "struct _gil_runtime_state", "_PyInterpreterFrame", "PyASCIIObject"


def at(struct: str, member: str) -> str:
    return f"offsetof({struct}, {member})"


# For each member of struct python_layout: its value from each minor version on, or "" for none.
LAYOUT: dict[str, dict[int, str]] = {
    "runtime_interpreters": {9: at("_PyRuntimeState", "interpreters.head")},
    "runtime_gil": {9: at("_PyRuntimeState", "ceval.gil"), 12: ""},
    "interpreter_next": {9: at(INTERPRETER, "next")},
    "interpreter_threads": {9: at(INTERPRETER, "tstate_head"), 11: at(INTERPRETER, "threads.head")},
    "interpreter_gil": {12: at(INTERPRETER, "ceval.gil")},
    "gil_holder": {9: at(GIL, "last_holder")},
    "gil_locked": {9: at(GIL, "locked")},
    "gil_size": {9: f"sizeof({GIL})"},
    "thread_next": {9: at(THREAD, "next")},
    "thread_id": {9: at(THREAD, "thread_id")},
    "thread_frame": {9: at(THREAD, "frame"), 11: "", 13: at(THREAD, "current_frame")},
    "thread_cframe": {10: at(THREAD, "cframe"), 13: ""},
    "cframe_frame": {11: at("_PyCFrame", "current_frame"), 13: ""},
    "cframe_previous": {10: at("CFrame", "previous"), 11: at("_PyCFrame", "previous"), 13: ""},
    "frame_previous": {9: at("PyFrameObject", "f_back"), 11: at(FRAME, "previous")},
    "frame_code": {9: at("PyFrameObject", "f_code"), 11: at(FRAME, "f_code"),
                   13: at(FRAME, "f_executable")},
    "frame_position": {9: at("PyFrameObject", "f_lasti"), 11: at(FRAME, "prev_instr"),
                       13: at(FRAME, "instr_ptr")},
    "frame_is_entry": {11: at(FRAME, "is_entry"), 12: ""},
    "frame_owner": {12: at(FRAME, "owner")},
    "code_name": {9: at(CODE, "co_name")},
    "code_qualname": {9: at(CODE, "co_name"), 11: at(CODE, "co_qualname")},
    "code_file": {9: at(CODE, "co_filename")},
    "code_first_line": {9: at(CODE, "co_firstlineno")},
    "code_lines": {9: at(CODE, "co_lnotab"), 10: at(CODE, "co_linetable")},
    "code_bytecode": {11: at(CODE, "co_code_adaptive")},
    "bytes_size": {9: at("PyVarObject", "ob_size")},
    "bytes_data": {9: at("PyBytesObject", "ob_sval")},
    "string_length": {9: at(STRING, "length")},
    "string_hash": {9: at(STRING, "hash")},
    "string_state": {9: at(STRING, "state")},
    "string_ascii_data": {9: f"sizeof({STRING})"},
    "string_other_data": {9: "sizeof(PyCompactUnicodeObject)"},
    "string_kind_bit": {9: "kind_bit()"},
    "shim_owner": {12: "FRAME_OWNED_BY_CSTACK", 14: "FRAME_OWNED_BY_INTERPRETER"},
}
FREE_THREADED: dict[str, dict[int, str]] = {
    "frame_copy": {14: at(FRAME, "tlbc_index")},
    "code_copies": {14: at(CODE, "co_tlbc")},
    "copies_entries": {14: at("_PyCodeArray", "entries")},
}
# Those that may move within a minor version, and their names in _Py_DebugOffsets.
STATED = {
    "runtime_interpreters": "runtime_state.interpreters_head",
    "interpreter_next": "interpreter_state.next",
    "interpreter_threads": "interpreter_state.threads_head",
    "interpreter_gil": "interpreter_state.ceval_gil",
    "thread_next": "thread_state.next",
    "thread_id": "thread_state.thread_id",
    "thread_frame": "thread_state.current_frame",
    "frame_previous": "interpreter_frame.previous",
    "frame_code": "interpreter_frame.executable",
    "frame_position": "interpreter_frame.instr_ptr",
    "frame_owner": "interpreter_frame.owner",
    "code_bytecode": "code_object.co_code_adaptive",
}

PROLOGUE = """
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>
#include <internal/pycore_runtime.h>
#include <internal/pycore_interp.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
static int kind_bit(void) {
    PyASCIIObject string = {0};
    unsigned state;
    string.state.kind = 1;
    memcpy(&state, &string.state, sizeof state);
    return __builtin_ctz(state);
}
"""


def evaluate(headers: Path, free_threaded: bool, expressions: dict[str, str]) -> str:
    """Compiles the expressions against the headers, and gives their values as a C initializer."""
    prints = "".join(f'printf(".{name} = %d, ", (int)({value}));'
                     for name, value in expressions.items() if value)
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "layout")
        subprocess.run(["cc", "-xc", "-", "-o", str(program), f"-I{headers}",
                        f"-I{headers}/internal/mimalloc", *["-DPy_GIL_DISABLED=1"] * free_threaded],
                       input=f"{PROLOGUE} int main(void) {{ {prints} }}", text=True, check=True)
        return "{ " + subprocess.check_output([program], text=True).rstrip(", ") + " }"


def row(headers: Path, minor: int, free_threaded: bool) -> str:
    members = LAYOUT | (FREE_THREADED if free_threaded else {})
    current = {name: values[max(since for since in values if since <= minor)]
               for name, values in members.items() if min(values) <= minor}
    parts = [f".minor = {minor}", *[".free_threaded = true"] * free_threaded,
             f".layout = {evaluate(headers, free_threaded, current)}"]
    if minor >= 13:
        stated = {name: at("_Py_DebugOffsets", member) for name, member in STATED.items()}
        parts.append(f".stated_at = {evaluate(headers, free_threaded, stated)}")
    return "{ " + ", ".join(parts) + " },"


def minor_version(headers: Path) -> int:
    text = (headers / "patchlevel.h").read_text()
    return int(re.findall(r"#define PY_MINOR_VERSION\s+(\d+)", text)[0])


def main(folders: list[Path]) -> None:
    rows = [row(headers, minor, free_threaded)
            for minor, headers in sorted((minor_version(folder), folder) for folder in folders)
            for free_threaded in ([False, True] if minor >= 13 else [False])]
    print("// Made by tools/python_layouts.py from CPython's headers, for 64-bit Linux.")
    print('#include "runtime/python/layout.h"\n\n// clang-format off')
    print("const struct python_version python_versions[] = {")
    for text in rows:
        lines = textwrap.wrap(text.replace(" = ", "\0"), 78)
        print("\t" + "\n\t  ".join(lines).replace("\0", " = "))
    print("\t{ 0 },\n};")


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
