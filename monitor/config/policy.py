"""What makes one threshold better than another."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from monitor.config.duration import Duration
from monitor.config.section import Section
from monitor.config.times import HOUR

Share = Annotated[float, Field(ge=0, le=1)]
Price = Annotated[float, Field(ge=-1e15, le=1e15)]
Objective = Literal["f1", "fbeta", "cost", "precision", "recall", "youden"]
Mode = Literal["advise", "auto"]


class Prices(Section):
    """The cost of one outcome of each kind. A gain is a negative cost."""

    tp: Price = 0
    fp: Price = 0
    fn: Price = 0
    tn: Price = 0


class Costs(Prices):
    per_amount: Prices | None = None
    """Added for each unit of `amount`. With `{fn: 1}`, a missed fraud costs its value."""


class Constraints(Section):
    min_recall: Share | None = None
    min_precision: Share | None = None
    max_flag_rate: Share | None = None
    """Of all predictions, labelled or not."""
    max_flags_per_day: Annotated[float, Field(gt=0)] | None = None
    """Judged on the newest traffic."""


class Goal(Section):
    """All that a sweep needs to pick a threshold."""

    objective: Objective = "f1"
    beta: Annotated[float, Field(gt=0, le=1e6)] | None = None
    """For `fbeta`: how many times more recall matters than precision."""
    costs: Costs | None = None
    constraints: Constraints = Constraints()

    @model_validator(mode="after")
    def _objective_has_its_parameters(self) -> Self:
        if self.objective == "cost" and self.costs in (None, Costs()):
            raise ValueError("costs: the objective cost needs them, for example {fn: 10, fp: 1}")
        if self.objective == "fbeta" and self.beta is None:
            raise ValueError("beta: the objective fbeta needs it, for example 2")
        return self


class Guardrails(Section):
    """Limits on how a recommendation moves."""

    min_positives: Annotated[int, Field(ge=1)] = 50
    """The fewest labelled positives in the latest stretch that can move it. It takes as many negatives."""
    cooldown: Duration | None = None
    """The least time between two moves. Defaults to an eighth of the tuned window, and at most 20h."""
    max_step: Annotated[float, Field(gt=1)] | None = None
    """The greatest factor by which one move may raise or lower the flag rate. Defaults to 2, which after a shift
    in the scores counts from the flag rate before it."""
    min_threshold: float | None = None
    max_threshold: float | None = None

    def allow(self, threshold: float) -> bool:
        low, high = self.min_threshold, self.max_threshold
        return (low is None or low <= threshold) and (high is None or threshold <= high)

    @property
    def step_factor(self) -> float:
        return self.max_step or 2

    def cooldown_for(self, window: int) -> int:
        """The default stays under a day, so that a daily sweep that runs a little early can still move."""
        return min(window // 8, 20 * HOUR) if self.cooldown is None else self.cooldown

    @model_validator(mode="after")
    def _bounds_are_in_order(self) -> Self:
        low, high = self.min_threshold, self.max_threshold
        if low is not None and high is not None and low >= high:
            raise ValueError(f"min_threshold: {low} is not below max_threshold ({high})")
        return self


class Policy(Goal):
    """A threshold, and how it may be moved."""

    threshold: float
    """The threshold that the serving system uses. A score at or above it is flagged."""
    mode: Mode = "advise"
    """`advise` only publishes recommendations. `auto` also puts them in force."""
    guardrails: Guardrails = Guardrails()

    def without_flag_budget(self) -> Self:
        constraints = self.constraints.model_copy(update={"max_flag_rate": None, "max_flags_per_day": None})
        return self.model_copy(update={"constraints": constraints})
