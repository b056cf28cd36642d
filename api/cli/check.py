"""`inlier check`: its flags, and its steps."""

import argparse
from pathlib import Path

import inlier
from inlier.cli.zoo import ZOO

_OTHERS = {"crowd": "Crowd", "series": "TimeSeries"}
_CHECKS = {
    "taylor": "show that the sum is the limit of the coin flip as the rate nears 1",
    "sbc": "test that the posteriors and the outlier probabilities are calibrated",
}


def add_command(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("check", help="test a model by simulation")
    checks = parser.add_subparsers(title="checks", metavar="CHECK", required=True)
    for name, purpose in _CHECKS.items():
        check = checks.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.")
        check.set_defaults(run=run, check=name)
        models = [*ZOO, *_OTHERS] if name == "sbc" else list(ZOO)
        check.add_argument("model", metavar="MODEL", type=str.lower, choices=models, help=", ".join(models))
        if name == "taylor":
            check.add_argument("--seeds", metavar="N", type=int, help="how many tables to simulate")
        else:
            check.add_argument("--replicates", metavar="N", type=int, default=200, help="default: 200")
            check.add_argument("--method", choices=["nuts", "gibbs"], default="nuts", help="default: nuts")
        check.add_argument("--seed", dest="random_state", metavar="N", type=int, default=0, help="default: 0")
        check.add_argument(
            "--jobs", dest="n_jobs", metavar="N", type=int, help="processes to use; -1 for one a core (default: 1)"
        )
        check.add_argument("--out", metavar="DIR", type=Path, help="keep the table and the plot here")


def run(arguments: argparse.Namespace) -> int:
    from inlier.cli.terminal import print_columns
    from inlier.cli.writing import require_writable
    from inlier.estimators.options import workers
    from inlier.whole_files import csv_bytes, staged

    workers(arguments.n_jobs)  # Or joblib would refuse it, in its own words.
    stem = f"{arguments.check}-{arguments.model}"
    paths = [arguments.out / f"{stem}.{ending}" for ending in ("csv", "png")] if arguments.out else []
    require_writable(paths, inputs=[])
    model = getattr(inlier, _OTHERS.get(arguments.model) or ZOO[arguments.model].class_name)
    shared = {"random_state": arguments.random_state, "n_jobs": arguments.n_jobs}
    if arguments.check == "taylor":
        check = inlier.check_taylor(model, seeds=arguments.seeds, **shared)
    else:
        check = inlier.check_sbc(model, replicates=arguments.replicates, method=arguments.method, **shared)
    table = check.table.assign(passed=check.table["passed"].map({True: "yes", False: "NO"}))
    print_columns(list(table.columns), table.itertuples(index=False), width=100)
    print(f"\n{check.verdict}")
    if paths:
        with staged(paths) as (csv, picture):
            csv.write_bytes(csv_bytes(check.table.to_csv(index=False, lineterminator="\n")))
            check.plot().savefig(picture, dpi=130)
        print(f"Wrote {paths[0]} and {paths[1]}.")
    return 0 if check.passed else 1
