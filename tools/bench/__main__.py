"""./dev bench [NAME...]: runs the benchmarks, and fails if a target is missed."""
import importlib
import pkgutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tools import todays_perf
from tools.bench.common import BUILD, Bench


def main(wanted: list[str]) -> int:
    names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])
             if module.name not in ("common", "servers", "__main__")]
    if unknown := set(wanted) - set(names):
        print(f"no benchmark {', '.join(unknown)}; there are: {', '.join(names)}", file=sys.stderr)
        return 2
    todays_perf.put_on_path(BUILD / "todays-perf")
    subprocess.run(["perf", "version"], check=True)
    missed: list[str] = []
    for name in wanted or names:
        module = importlib.import_module(f"tools.bench.{name}")
        print(f"{name}: {(module.__doc__ or '').splitlines()[0]}", flush=True)
        with tempfile.TemporaryDirectory(prefix="dwell-bench-") as folder:
            bench = Bench(Path(folder))
            module.run(bench)
            missed += bench.missed
    if missed:
        print(f"missed: {'; '.join(missed)}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
