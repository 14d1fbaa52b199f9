"""Measures keymoat beside other proxies, in interleaved rounds. Start it with tests/bench/run."""

import argparse
import contextlib
import math
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

import page
from harness import is_isolated
from measures import FILES, MEASURES, SLOWNESS, running
from stage import GROUP, Stage


def take_samples(stage, measure, labels, rounds):
    """A warm-up, then rounds in which the sides take turns to go first."""
    def sample(label):
        started = contextlib.nullcontext(sides[label]) if sides else running(stage, measure, label)
        with started as side:
            return measure.sample(stage, side, SLOWNESS.get(label, 1))

    with contextlib.ExitStack() as stack:
        if measure.origin:
            stack.callback(setattr, stage, "origin", stage.origin)
            with stage.stopping_with(stack):
                stage.origin = measure.origin(stage)
        sides = {label: stack.enter_context(running(stage, measure, label))
                 for label in labels if not measure.fresh}
        for label, side in sides.items():
            measure.sample(stage, side, 10 * SLOWNESS.get(label, 1))
        samples, order = {label: [] for label in labels}, list(labels)
        for _ in range(rounds):
            for label in order:
                samples[label].append(sample(label))
            order.append(order.pop(0))
    baseline = samples.pop("no proxy") if measure.baseline else [0] * rounds
    return {label: [value - base for value, base in zip(values, baseline)]
            for label, values in samples.items()}


def print_row(label, values, digits, remark=""):
    figures = (statistics.median(values), min(values), max(values))
    print(f"  {label:46}" + "".join(f"{figure:10.{digits}f}" for figure in figures) + remark,
          flush=True)


def ratio(ours, theirs):
    """Noise can put a rival at or below its baseline, where plain division would favour us."""
    if theirs > 0:
        return max(ours, 0) / theirs
    return 1 if ours <= theirs else math.inf


def report(name, measure, samples):
    """Prints the samples, and returns a result for each target."""
    print(f"\n{name}: {measure.title}", *measure.notes, sep="; ")
    print(f"{'median':>58}{'least':>10}{'most':>10}")
    for label, values in samples.items():
        print_row(label, values, 1)
    medians = {label: statistics.median(values) for label, values in samples.items()}
    results = []
    for target in measure.targets:
        label, values = target.side, samples[target.side]
        if target.against:
            best = map(min, zip(*(samples[other] for other in target.against)))
            values = list(map(ratio, values, best))
            label += f" / {' or '.join(target.against)}"
        met = 0 < statistics.median(values) <= target.most
        print_row(label, values, 2, f"   target {target.most}: {'met' if met else 'MISSED'}")
        results.append(page.Result(name, target, medians, values, met))
    return results


def main():
    parser = argparse.ArgumentParser(prog="tests/bench/run")
    parser.add_argument("--rounds", type=int, default=5, choices=range(1, 100), metavar="N")
    parser.add_argument("--measure", action="extend", nargs="+", choices=MEASURES, metavar="NAME",
                        help=", ".join(MEASURES))
    parser.add_argument("--quick", action="store_true", help="leave out Squid and mitmproxy")
    parser.add_argument("--write", action="store_true",
                        help="put the figures into the manual, its chart and the README")
    options = parser.parse_args()
    if not is_isolated():
        sys.exit("The benchmark needs a network of its own: start it with tests/bench/run.")
    if len(os.sched_getaffinity(0)) < 2:
        sys.exit("The benchmark needs two cores: one for the proxy, one for load and origin.")
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)

    print(f"TLS 1.3 with {GROUP} and a P-256 certificate; {options.rounds} rounds")
    failed = []
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        stage = Stage(stack, Path(folder), FILES)
        for name in options.measure or MEASURES:
            measure = MEASURES[name]
            labels = [label for label in measure.sides if not (options.quick and label in SLOWNESS)]
            began = time.monotonic()
            try:
                samples = take_samples(stage, measure, labels, min(options.rounds, measure.rounds))
            except (AssertionError, OSError, subprocess.SubprocessError):
                print(f"\n{name}: FAILED\n{traceback.format_exc(-3)}", flush=True)
                failed.append(name)
                continue
            measure.notes.append(f"took {time.monotonic() - began:.0f} s")
            results = report(name, measure, samples)
            if options.write:
                page.write(results)
    if failed:
        sys.exit(f"These measures failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
