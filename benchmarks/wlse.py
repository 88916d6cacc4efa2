"""Speed, memory and stability of the network on random samples. Times are CPU time; set OMP_NUM_THREADS=1."""

import resource
import subprocess
import sys
import time
import timeit

import numpy as np

from radar_qc_models.fuzzy import Learner, Network, Premise, place_rules

random = np.random.default_rng(0)


def least_time(function, repeat=7):
    return min(timeit.repeat(function, timer=time.process_time, number=1, repeat=repeat))


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def problem(features, count):
    samples = random.standard_normal((features, count), np.float32)
    return samples, np.where(samples[0] * samples[1] + samples[2] > 0, np.float32(1), np.float32(-1))


def network_of(features, centres, fuzzifier=1.5):
    premise = Premise(np.arange(centres.shape[1]), centres, fuzzifier)
    coefficients = random.normal(size=(len(centres), features + 1))
    return Network(np.zeros(features), np.ones(features), premise, "linear", coefficients)


def inference():
    """Beside the same sums through BLAS, and one reading of the samples."""
    for features, rules in (40, 8), (50, 12), (60, 16):
        network, (samples, _) = network_of(features, random.normal(size=(rules, 4))), problem(features, 600_000)
        time_inference(network, samples)


def time_inference(network, samples):
    slopes = network.coefficients[:, 1:].astype(np.float32)
    ours, blas, floor = map(least_time, (lambda: network.predict(samples), lambda: slopes @ samples, samples.max))
    print(
        f"predict {samples.shape}, {len(slopes)} rules: {1e3 * ours:.1f} ms; "
        f"the rules' matrix product alone by BLAS {1e3 * blas:.1f} ms; reading the samples {1e3 * floor:.1f} ms"
    )


def peer():
    for features, rules in (4, 10), (60, 12):
        race_padasip(network_of(features, random.normal(size=(rules, 4))), *problem(features, 3000))


def race_padasip(network, samples, targets):
    """Padasip runs one filter for each rule, on rows scaled by the root of a membership that it is given free."""
    from padasip.filters import FilterRLS

    learner = Learner.start(network, ridge=1e-3)
    terms = np.column_stack([np.ones(len(targets)), samples.T])
    roots = np.sqrt(network.explain(samples.astype(np.float64))[0])
    filters = [FilterRLS(terms.shape[1], mu=1, eps=1e-3, w="zeros") for _ in roots]
    start = time.process_time()
    for rls, root in zip(filters, roots, strict=True):
        rls.run(targets * root, terms * root[:, None])
    theirs = time.process_time() - start
    ours = least_time(lambda: learner.update(samples, targets))
    single = least_time(lambda: learner.update(samples[:, :1], targets[:1]))
    gap = abs(learner.update(samples, targets).network.coefficients - [rls.w for rls in filters]).max()
    print(
        f"update {samples.shape}, {len(roots)} rules: {1e3 * ours:.2f} ms; padasip {1e3 * theirs:.0f} ms, "
        f"{theirs / ours:.0f}x; coefficients {gap:.0e} apart. One sample a call: {1e6 * single:.0f} us; "
        f"padasip {1e6 * theirs / len(targets):.0f} us"
    )


def training():
    """The paper's training set in size. Figures are for the whole process, with its imports and the samples."""
    samples, targets = problem(4, 1_800_000)
    Learner.start(place_rules(samples, 10)).update(samples, targets)
    print(f"Learner, {samples.shape}, 10 rules: {time.process_time():.1f} s, peak {peak_megabytes():.0f} MB")


def estimator():
    from radar_qc_models.fuzzy import RBFNNClassifier

    samples, targets = problem(4, 1_800_000)
    RBFNNClassifier(10).fit(samples.T, targets)
    print(f"RBFNNClassifier, {samples.shape}, 10 rules: {time.process_time():.1f} s, peak {peak_megabytes():.0f} MB")


def streaming():
    """As many samples, of 60 features, which are never all in memory."""
    learner = Learner.start(place_rules(problem(60, 20_000)[0], 12, columns=range(4), fuzzifier=1.5))
    for _ in range(90):
        learner = learner.update(*problem(60, 20_000))
    print(f"Learner, 90 x (60, 20000), 12 rules: {time.process_time():.1f} s, peak {peak_megabytes():.0f} MB")


def stability(updates=10_000, count=10_000):
    """Two of ten rules get no data, one feature repeats another, one is constant, and the truth flips half way."""
    centres = np.vstack([random.normal(size=(8, 3)), [[1e3, 0, 0], [0, -1e6, 0]]])
    learner, least = Learner.start(network_of(6, centres, fuzzifier=1.25), ridge=1e-3), np.inf
    for update in range(1, updates + 1):
        samples, targets = problem(6, count)
        samples[4], samples[5] = samples[3], 1
        targets *= 1 if update <= updates // 2 else -1
        learner = learner.update(samples, targets, forgetting=0.9)
        least = min(least, np.linalg.eigvalsh(learner.information).min())
        if update % (updates // 4) == 0:
            sizes = abs(learner.network.coefficients)
            right = np.mean(learner.network.predict(samples) * targets > 0)
            print(
                f"{update * count:,} samples: least eigenvalue yet {least:.6g}; largest coefficient {sizes.max():.2f}, "
                f"of a starved rule {sizes[8:].max():.0e}; {right:.1%} right; peak {peak_megabytes():.0f} MB"
            )
    if not least > 0:
        sys.exit("the information did not stay positive definite")


PARTS = {part.__name__: part for part in (inference, peer, training, estimator, streaming, stability)}

if __name__ == "__main__":
    if len(sys.argv) > 1:
        PARTS[sys.argv[1]]()
    else:
        for name in PARTS:  # a process each, for its own peak of memory
            subprocess.run([sys.executable, __file__, name], check=True)
