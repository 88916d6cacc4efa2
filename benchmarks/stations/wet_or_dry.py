"""What telling wet from dry gains and costs on the RADOLAN hour, over ten folds.

OMP_NUM_THREADS=1 python benchmarks/stations/wet_or_dry.py
"""

import numpy as np
from cases import main_cases

from radar_qc_models.spatial import Auto, score

case = main_cases()[-1]
truth = case.truth
print("| Method | RMSE | Dry, 0.1 mm or more | Dry, above 0 | Wet, under 0.1 mm | Total |\n" + "|---" * 6 + "|")
for with_radar in (False, True):
    for name, rain in {"floor alone": False, "wet or dry": True}.items():
        predicted = case.predicted(Auto(rain), with_radar).at_least(0)
        dry, wet = predicted.estimate[truth == 0], predicted.estimate[truth > 0]
        shares = " | ".join(f"{np.mean(wrong):.1%}" for wrong in (dry >= 0.1, dry > 0, wet < 0.1))
        total = predicted.estimate.sum() / truth.sum() - 1
        source = "with radar" if with_radar else "gauges"
        print(f"| {source}, {name} | {score(truth, predicted).rmse:.4f} | {shares} | {total:+.1%} |", flush=True)
