"""Measure accuracy, forgetting, speed and memory against their targets. Run it on an idle machine.

docs/benchmarks.md describes the data and the method.
"""

import argparse
import tempfile
from pathlib import Path

import environment


def main() -> int:
    from benchmarks.advice import confidence, suggestions
    from benchmarks.desktop import desktop
    from benchmarks.geo import geo
    from benchmarks.gpu import gpu
    from benchmarks.growth import dabs, growth
    from benchmarks.interfaces import interfaces
    from benchmarks.landcover import masks
    from benchmarks.large import domains, large, polygons
    from benchmarks.mapping import backbones, cluster, mapping
    from benchmarks.real_jobs import clouds, target
    from benchmarks.scenes import scenes

    # Those that measure memory or a cold start come first.
    cold = (masks, large, polygons, domains, mapping, backbones)
    timed = (*cold, interfaces, scenes, desktop, cluster, gpu)
    others = (dabs, geo, growth, confidence, suggestions, clouds, target)
    parts = {part.__name__: part for part in (*timed, *others)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=environment.ROOT.parent / "shared" / "data")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    if not options.data.is_dir():
        parser.error(f"there is no data in {options.data}; name its folder with --data")
    met = True
    for name in (name for name in parts if name in options.only):
        with tempfile.TemporaryDirectory() as scratch:
            for figure in parts[name](options.data, Path(scratch)):
                print(figure, flush=True)
                met &= figure.met
    return 0 if met else 1


if __name__ == "__main__":
    environment.enter()
    raise SystemExit(main())
