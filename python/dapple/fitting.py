"""Fits parameters and whole fields to data, by least squares."""

import numbers
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
import numpy.typing as npt
import pandas as pd
import xarray as xr
import yaml
from scipy import optimize
from scipy.sparse import linalg

from dapple.differentiable import Array, DifferentiableRun, as_names
from dapple.errors import Divergence, InputError
from dapple.measured import like_data, read_data, read_error_bars
from dapple.reporter import Reporter
from dapple.request import Model, Settings
from dapple.simulation import Simulation

Bounds = tuple[float | None, float | None] | None
PerName = float | Mapping[str, float] | None

# Up to so many numbers take a run for each slope. Gauss-Newton steps then converge sooner than gradients alone.
MOST_DIFFERENCED = 24


@dataclass
class Fit:
    """What `fit` has found."""

    values: dict[str, Any]
    """By name: a number, or an array."""
    errors: dict[str, Any]
    """The standard errors of the parameters; infinite where the data cannot tell."""
    undetermined: list[str]
    """The parameters whose error is greater than their size."""
    covariance: pd.DataFrame = field(repr=False)
    sigma: dict[str, float]
    """The noise of each variable of the data, as given or as the residuals show it; 1 with error bars."""
    converged: bool
    run: Any = field(repr=False)
    """The fitted model at the times of the data: a Dataset or a DataFrame."""
    simulation: Simulation = field(repr=False)
    """Under the fitted values, at the last of those times."""


def per_name(given: PerName, names: Iterable[str], what: str) -> dict[str, float]:
    names = list(names)
    values = dict(given) if isinstance(given, Mapping) else {} if given is None else dict.fromkeys(names, given)
    if not values.keys() <= set(names) or not all(np.isfinite(value) and value >= 0 for value in values.values()):
        raise InputError(f"{what} is a number from 0 up, or a dict of those for any of {', '.join(names)}")
    return values


class Misfit:
    """The weighted residuals, as a function of one vector. That holds each unknown in a scale of its own."""

    def __init__(self, run: DifferentiableRun, data: Any, bounds: Mapping[str, Bounds], reporter: Reporter) -> None:
        self.run, self._reporter = run, reporter
        self.series = read_data(data, run.simulation)
        run.observe({own.output: own.times for own in self.series})
        self.known = [np.isfinite(own.values) & (own.output[1] or run.place_of(own.output[0])) for own in self.series]
        self.groups = np.concatenate(
            [np.full(k.sum(), own.name) for own, k in zip(self.series, self.known, strict=True)] or [np.empty(0)]
        )
        if not self.groups.size:
            raise InputError("the data hold no value")
        self.sigma = {own.name: 1.0 for own in self.series}
        self.bars: Array | float = 1.0  # by residual; each counts times its variable's sigma
        self.free = [
            ~np.isnan(start) & (not own.is_field or run.inside)
            for own, start in zip(run.unknowns, run.start, strict=True)
        ]
        columns = []
        for unknown, start, free in zip(run.unknowns, run.start, self.free, strict=True):
            low, high = self._limits(unknown.name, bounds.get(unknown.name))
            values = np.clip(start[free], low, high)
            size = np.full(values.size, np.sqrt(np.sum(values**2))) if unknown.is_field else np.abs(values)
            unit = (high - low if np.isfinite(high - low) else 1.0) * np.sqrt(values.size if unknown.is_field else 1)
            scale = np.where(size > 0, size, unit)
            columns.append([scale, values / scale, low / scale, high / scale, np.full(values.size, unknown.is_field)])
        self.scales, self.start, self.low, self.high, in_field = np.concatenate(columns, axis=1)
        self.in_field = in_field > 0
        self._runs, self._least = 0, np.inf

    @staticmethod
    def _limits(name: str, bounds: Bounds) -> tuple[float, float]:
        if bounds is None:
            return -np.inf, np.inf
        if np.array(bounds, object).shape == (2,):
            low, high = (
                side * np.inf if own is None else float(own) for side, own in zip((-1, 1), bounds, strict=True)
            )
            if low < high:
                return low, high
        raise InputError(f"the bounds of {name} are (low, high), where either may be None, and not {bounds!r}")

    def values(self, x: Array, rest: Iterable[Array] | None = None) -> list[Array]:
        values = [np.array(own) for own in (self.run.start if rest is None else rest)]
        parts = np.split(x * self.scales, np.cumsum([free.sum() for free in self.free])[:-1])
        for own, free, part in zip(values, self.free, parts, strict=True):
            own[free] = part
        return [np.nan_to_num(own) for own in values]

    def flat(self, slopes: Iterable[Array]) -> Array:
        joined = np.concatenate([own[free] for own, free in zip(slopes, self.free, strict=True)])
        return np.asarray(joined * self.scales)

    def modelled(self, x: Array) -> Array:
        outputs = self.run.run(self.values(x))
        self._runs += 1
        parts = [
            own[known] / self.sigma[series.name]
            for own, known, series in zip(outputs, self.known, self.series, strict=True)
        ]
        return np.asarray(np.concatenate(parts) / self.bars)

    def residuals(self, x: Array) -> Array:
        measured = [
            own.values[known] / self.sigma[own.name] for own, known in zip(self.series, self.known, strict=True)
        ]
        return np.asarray(self.modelled(x) - np.concatenate(measured) / self.bars)

    def trial(self, x: Array) -> Array:
        """Infinite where the model diverges or is refused. The optimiser then takes a shorter step."""
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", RuntimeWarning)
                residuals = self.residuals(x)
        except (Divergence, InputError):
            return np.full(self.groups.size, np.inf)
        self._least = np.fmin(self._least, np.sqrt(np.mean(residuals**2)))
        self._reporter.progress(1 - 0.98**self._runs, f"{self._runs} runs, residual {self._least:.6g}")
        return residuals

    def transposed(self, x: Array, residuals: Array) -> Array:
        """The Jacobian's transpose times these."""
        weights = [np.zeros(known.shape) for known in self.known]
        parts = np.split(residuals / self.bars, np.cumsum([known.sum() for known in self.known])[:-1])
        for own, known, series, part in zip(weights, self.known, self.series, parts, strict=True):
            own[known] = part / self.sigma[series.name]
        return self.flat(self.run.pull_back(self.values(x), weights))

    def slope(self, x: Array, direction: Array, nudge: float) -> Array:
        """The Jacobian times a direction. The difference is central, unless a bound or a divergence is in the way."""
        ends = [x + side * nudge * direction for side in (1, -1)]
        above, below = (
            self.trial(own) if ((own >= self.low) & (own <= self.high) | self.in_field).all() else np.array(np.inf)
            for own in ends
        )
        if np.isfinite(above).all() and np.isfinite(below).all():
            return np.asarray((above - below) / (2 * nudge))
        for side, own in ((1, above), (-1, below)):
            if np.isfinite(own).all():
                return side * (own - self.residuals(x)) / nudge
        if nudge < 1e-9:
            raise Divergence("the model diverges on both sides of the values that the fit has reached")
        return self.slope(x, direction, nudge / 10)


class Roughness:
    """Half the integral of the squared gradient of each field, times its weight."""

    def __init__(self, misfit: Misfit, weights: Mapping[str, float]) -> None:
        self._misfit, self._weights = misfit, [weights.get(own.name, 0.0) for own in misfit.run.unknowns]
        self._spacings = [axis[1] - axis[0] for axis in misfit.run.simulation.coordinates.values()]

    def gradient(self, x: Array) -> Array:
        """It is linear in x, so the roughness itself is half its product with x."""
        misfit = self._misfit
        slopes = [np.zeros(own.shape) for own in misfit.run.unknowns]
        for own, values, inside, weight in zip(
            slopes, misfit.values(x, slopes), misfit.free, self._weights, strict=True
        ):
            for axis, spacing in enumerate(self._spacings if weight else []):
                along, here, into = (np.moveaxis(array, -1 - axis, -1) for array in (values, inside, own))
                pull = weight * np.prod(self._spacings) / spacing**2 * np.diff(along) * (here[..., 1:] & here[..., :-1])
                into[..., 1:] += pull
                into[..., :-1] -= pull
        return misfit.flat(slopes)


def fit_numbers(misfit: Misfit, x: Array, nudge: float, iterations: int) -> tuple[Array, bool, Array]:
    """Returns the solution, whether it has converged, and the Jacobian there."""

    def jacobian(at: Array) -> Array:
        sizes = np.maximum(np.abs(at), 1e-3)
        return np.column_stack([misfit.slope(at, row, nudge) / row.sum() for row in np.diag(sizes)])

    found = optimize.least_squares(
        misfit.trial, x, jacobian, (misfit.low, misfit.high), ftol=1e-10, xtol=nudge**2, gtol=None, max_nfev=iterations
    )
    return found.x, found.status > 0, found.jac


def fit_fields(misfit: Misfit, roughness: Roughness, iterations: int) -> tuple[Array, bool]:
    first_step = 0.1
    unit = float(np.sum(misfit.residuals(misfit.start) ** 2)) or 1.0
    worst = 0.0

    def objective(steps: Array) -> tuple[float, Array]:
        nonlocal worst
        x = first_step * steps
        residuals = misfit.trial(x)
        if not np.isfinite(residuals).all():
            return 4 * worst, np.zeros_like(x)
        pull = roughness.gradient(x)
        value = float(residuals @ residuals + pull @ x) / (2 * unit)
        worst = worst or value
        return value, first_step * (misfit.transposed(x, residuals) + pull) / unit

    limits = optimize.Bounds(misfit.low / first_step, misfit.high / first_step)
    options = {"maxiter": iterations, "maxcor": 30, "ftol": 1e-10, "gtol": 0}
    found = optimize.minimize(
        objective, misfit.start / first_step, jac=True, method="L-BFGS-B", bounds=limits, options=options
    )
    # A line search that fails after some progress has met the accuracy of the run.
    return first_step * found.x, found.status == 0 or (found.status == 2 and found.nit > 1)


def covariance_from(jacobian: Array, least_length: float, accuracy: float) -> Array:
    """The inverse of J^T J, with infinite variances for the unknowns of a combination that changes nothing."""
    lengths = np.linalg.norm(jacobian, axis=0)
    lengths = np.where(lengths > least_length, lengths, np.inf)
    values, vectors = np.linalg.eigh((jacobian / lengths).T @ (jacobian / lengths))
    is_blind = values < accuracy**2
    seen = vectors[:, ~is_blind] / lengths[:, None]
    covariance: Array = seen / values[~is_blind] @ seen.T
    is_open = np.linalg.norm(vectors[:, is_blind], axis=1) > 0.03
    covariance[is_open], covariance[:, is_open] = np.nan, np.nan
    covariance[is_open, is_open] = np.inf
    return covariance


def covariance_with_fields(misfit: Misfit, roughness: Roughness, x: Array, nudge: float) -> Array:
    """Of the parameters. Each change of theirs counts only for what the fields cannot make up for."""
    is_free = misfit.in_field & (x > misfit.low) & (x < misfit.high)

    def slope(direction: Array) -> Array:
        length = np.abs(direction / np.where(misfit.in_field, np.abs(x[misfit.in_field]).mean() or 1, 1)).max()
        return (
            misfit.slope(x, direction / length, nudge) * float(length) if length > 0 else np.zeros(misfit.groups.size)
        )

    def curvature(direction: Array) -> Array:
        return np.asarray(is_free * (misfit.transposed(x, slope(direction)) + roughness.gradient(direction)))

    operator = linalg.LinearOperator((x.size, x.size), lambda direction: curvature(direction * is_free), dtype=float)
    directions = []
    for place in np.flatnonzero(~misfit.in_field):
        own = np.where(np.arange(x.size) == place, 1.0, 0.0)
        directions.append(own - linalg.cg(operator, curvature(own), rtol=1e-4, maxiter=200)[0])
    slopes = np.column_stack([slope(own) for own in directions])
    hessian = slopes.T @ slopes + np.array(directions) @ np.column_stack(
        [roughness.gradient(own) for own in directions]
    )
    values, vectors = np.linalg.eigh(hessian)
    root = np.sqrt(np.maximum(values, 0))[:, None] * vectors.T
    return covariance_from(root, nudge**2 * float(np.linalg.norm(misfit.modelled(x))), 10 * nudge**2)


def smooth_run(model: Model, names: list[str], settings: Settings) -> tuple[DifferentiableRun, float]:
    """One whose steps disturb a difference little, and the share of a value over which to take that."""
    run = DifferentiableRun(model, names, settings)
    core = run.simulation._core
    tolerance = yaml.safe_load(core.model())["time"].get("tolerance", "none" if core.dt() else 1e-4)
    if tolerance == "none":
        return run, 1e-2 if core.is_single() else 1e-3
    wanted = 1e-5 if core.is_single() else 1e-6
    if not isinstance(tolerance, float) or tolerance > wanted:
        run = DifferentiableRun(model, names, {**(settings or {}), "time.tolerance": wanted})
    return run, 1e-2


def summarise(misfit: Misfit, x: Array, covariance: Array, converged: bool) -> Fit:
    run, is_number = misfit.run, ~misfit.in_field
    parameters = [own for own in run.unknowns if not own.is_field]
    names = [part for own in parameters for part in own.parts.flat]
    covariance = covariance * np.outer(misfit.scales[is_number], misfit.scales[is_number])
    errors = dict(zip(names, np.sqrt(np.diag(covariance)), strict=True))
    sizes = np.maximum(np.abs(x), np.where(misfit.start == 0, 1, 0)) * misfit.scales
    undetermined = [name for name, size in zip(names, sizes[is_number], strict=True) if not errors[name] <= size]
    is_bound = np.isclose(x, misfit.low, 1e-6, 1e-9) | np.isclose(x, misfit.high, 1e-6, 1e-9)
    warn = Reporter(False).warn
    if undetermined:
        warn(f"the data do not determine {', '.join(undetermined)}; hold one fixed, or measure more")
    if bound := [name for name, own in zip(names, is_bound[is_number], strict=True) if own]:
        warn(f"{', '.join(bound)} ended at a bound, where a standard error means little")
    if not converged:
        warn("the fit has not converged; raise `iterations`, or start nearer")
    values = misfit.values(x)
    return Fit(
        {
            own.name: np.where(free, value, np.nan) if own.shape else float(value)
            for own, value, free in zip(run.unknowns, values, misfit.free, strict=True)
        },
        {
            own.name: np.vectorize(errors.get)(own.parts) if own.shape else float(errors[own.parts.item()])
            for own in parameters
        },
        undetermined,
        pd.DataFrame(covariance, names, names),
        misfit.sigma,
        converged,
        like_data(misfit.series, run.run(values), run.simulation),
        run.simulation,
    )


def fit(
    model: Model,
    data: xr.Dataset | xr.DataArray | pd.DataFrame,
    vary: Iterable[str] | Mapping[str, Bounds],
    *,
    set: Settings = None,
    sigma: PerName | pd.DataFrame | xr.Dataset | xr.DataArray | npt.ArrayLike = None,
    smoothness: PerName = None,
    iterations: int = 200,
    progress: bool = True,
) -> Fit:
    """Fits parameters, "inputs.NAME" and "initial.NAME" to data, from the values that the model has.

    `data` is a Dataset of frames on the model's grid, or a DataFrame of its diagnostics. Both have a "time", and NaN in
    their gaps. `vary` is a list of names, or a dict of names and their bounds (low, high). `sigma` is the noise of the
    data: for all, by name, or for each value. Without it the residuals give it. `smoothness` weighs the integral of a
    field's squared gradient against the sum of the squared residuals, each over its sigma.
    """
    reweighings = 6
    run, nudge = smooth_run(model, as_names(vary), set)
    with Reporter(progress) as reporter:
        misfit = Misfit(run, data, vary if isinstance(vary, Mapping) else {}, reporter)
        if not isinstance(sigma, dict | numbers.Real | None):
            bars = read_error_bars(sigma, data, misfit.series, run.simulation)
            misfit.bars = np.concatenate([own[known] for own, known in zip(bars, misfit.known, strict=True)])
            sigma = 1.0
        given = per_name(cast(PerName, sigma), misfit.sigma, "sigma")
        if given and (given.keys() != misfit.sigma.keys() or 0 in given.values()):
            raise InputError(f"sigma needs a value above 0 for each of {', '.join(misfit.sigma)}")
        misfit.sigma |= given
        roughness = Roughness(
            misfit, per_name(smoothness, [own.name for own in run.unknowns if own.is_field], "smoothness")
        )
        x = misfit.start
        if not np.isfinite(misfit.residuals(x)).all():
            raise InputError("at the start of the fit, the model has no finite value for some of the data")

        def noise_left() -> dict[str, float]:
            residuals = misfit.residuals(x)
            spare = 1 - np.sum(~misfit.in_field) / residuals.size
            return {
                name: float(np.sqrt(np.mean(residuals[misfit.groups == name] ** 2) / spare)) if spare > 0 else np.inf
                for name in map(str, np.unique(misfit.groups))
            }

        if misfit.in_field.any() or x.size > MOST_DIFFERENCED:
            run.check()
            x, converged = fit_fields(misfit, roughness, iterations)
            covariance = (
                np.zeros((0, 0)) if misfit.in_field.all() else covariance_with_fields(misfit, roughness, x, nudge)
            )
        else:
            # Variables with unknown noise are weighted by their residuals, until those weights have settled.
            for turn in range(reweighings):
                x, converged, jacobian = fit_numbers(misfit, x, nudge, iterations)
                noise = noise_left()
                least, most = min(noise.values()), max(noise.values())
                if given or turn + 1 == reweighings or not 0 < 1.05 * least < most:
                    break
                misfit.sigma |= {name: misfit.sigma[name] * own for name, own in noise.items()}
            covariance = covariance_from(jacobian, nudge**3 * float(np.linalg.norm(misfit.modelled(x))), 10 * nudge**2)
        if not given:
            noise = noise_left()
            variance = float(
                np.mean([noise[name] ** 2 for name in misfit.groups[:: max(misfit.groups.size // 4096, 1)]])
            )
            covariance = np.where(np.isinf(covariance), np.inf, covariance * max(variance, 1e-300))
            misfit.sigma |= {name: misfit.sigma[name] * own for name, own in noise.items()}
    return summarise(misfit, x, covariance, converged)
