"""RMSE of `auto` beside the peers on real station fields, with the same splits.

python benchmarks/stations/accuracy.py [--further]
"""

import sys
import warnings

import numpy as np
import peers
from cases import further_cases, main_cases

from radar_qc.rainfall.merging import RadarGauge
from radar_qc_models.spatial import Auto, score


def rmse(estimates, case):
    return np.sqrt(np.mean((estimates - case.truth) ** 2))


def peer_errors(case, with_covariate):
    errors = {}
    for name, peer in peers.PEERS.items():
        try:
            errors[name] = rmse(peers.estimates(peer, case, with_covariate), case)
        except (RuntimeError, np.linalg.LinAlgError) as error:
            print(f"{case.name}: {name} failed: {error}", file=sys.stderr)
    return errors


def main():
    warnings.simplefilter("ignore")
    print("| Field | auto | Best peer | Ratio | Which | PyKrige's defaults | In 90% interval |\n" + "|---" * 7 + "|")
    gains = []
    for case in further_cases() if "--further" in sys.argv else main_cases():
        for with_covariate in [False, True] if case.covariate else [False]:
            merging = with_covariate and case.covariate == "radar_mm"
            ours = score(case.truth, case.predicted(RadarGauge() if merging else Auto(), with_covariate))
            errors, defaults = peer_errors(case, with_covariate), ""
            if not with_covariate:
                errors["PyKrige's defaults"] = default = rmse(peers.pykrige_defaults(case), case)
                gains.append(1 - ours.rmse / default)
                defaults = f"{default:.4g}"
            best = min(errors, key=errors.get)
            name = f"{case.name} with {case.covariate}" if with_covariate else case.name
            cells = [name, f"{ours.rmse:.4g}", f"{errors[best]:.4g}", f"{ours.rmse / errors[best]:.3f}", best, defaults]
            print("|", " | ".join([*cells, f"{ours.coverage:.0f}%"]), "|", flush=True)
    print(f"\nWithout covariates, auto is {np.mean(gains):.1%} under PyKrige's defaults on average.")


if __name__ == "__main__":
    main()
