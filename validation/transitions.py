"""Bias and coverage of the weighted residual, in trials whose true residual is known.

Run `python -m validation.transitions [TRIALS]`; it prints the table in docs/transitions.md.
"""

import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pcvpc_core.examples.outcomes import Variant, draw_histories, occupation_table, transition_rates
from pcvpc_core.examples.subjects import draw_subjects
from pcvpc_core.transitions import ResidualSettings, load_follow_up, run_residuals
from pcvpc_core.transitions.residuals import Z95


@dataclass(frozen=True)
class Scenario:
    name: str
    dropout: Variant
    covariates: tuple[str, ...]


SCENARIOS = (
    Scenario("stable, Cox", "stable", ("AGE", "TOP_DOSE")),
    Scenario("unstable, Cox", "unstable", ("AGE", "TOP_DOSE")),
    Scenario("unstable, Kaplan-Meier", "unstable", ()),
)


def one_trial(scenario: Scenario, seed: int, people: int, resamples: int) -> pd.DataFrame:
    """The predictions are the true probabilities, so every true residual is 0."""
    subjects = draw_subjects(people, seed)
    history = draw_histories(subjects, scenario.dropout, np.random.default_rng([seed, 1]))
    predictions = occupation_table(subjects, transition_rates(subjects))
    covariates = subjects[["ID", "AGE"]].assign(TOP_DOSE=(subjects["DOSE"] == 400).astype(int))
    settings = ResidualSettings(
        censoring="cox" if scenario.covariates else "km",
        covariates=scenario.covariates,
        resamples=resamples,
        seed=seed,
    )
    result = run_residuals(load_follow_up(history, predictions, covariates), settings)
    return result.residuals.assign(warned=result.trust.level != "note")


def summary(scenario: Scenario, trials: int, people: int = 600, resamples: int = 500) -> pd.DataFrame:
    rows = pd.concat(one_trial(scenario, seed, people, resamples) for seed in range(trials))
    residual = rows["residual_weighted"]
    measures = pd.DataFrame(
        {
            "bias": residual,
            "complete-case bias": rows["residual_complete_case"],
            "bootstrap coverage": (rows["lower"] <= 0) & (rows["upper"] >= 0),
            "analytic coverage": residual.abs() <= Z95 * rows["se_analytic"],
            "warned": rows["warned"],
        }
    )
    table = measures.groupby(rows["destination"], sort=False).mean()
    table.insert(1, "its standard error", residual.groupby(rows["destination"]).sem())
    return table


def main(trials: int = 1000) -> None:
    for scenario in SCENARIOS:
        table = summary(scenario, trials)
        if scenario is SCENARIOS[0]:
            print(
                "| dropout, model | state |", " | ".join(table), "|\n" + "|---" * (table.shape[1] + 2) + "|"
            )
        for state, row in table.iterrows():
            cells = [*(f"{value:.4f}" for value in row.iloc[:3]), *(f"{value:.1%}" for value in row.iloc[3:])]
            print(f"| {scenario.name} | {state} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
