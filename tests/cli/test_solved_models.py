"""The shipped models with a solved field, each against a computation that shares nothing with Dapple."""

import numpy as np
import yaml
from driver import ROOT, settings
from PIL import Image
from pytest import approx
from scipy import fft, sparse
from scipy.integrate import solve_bvp, solve_ivp
from scipy.sparse.linalg import spsolve


def run(work, name, *pairs):
    """The last row, the last fields and the parameters."""
    path = ROOT / f"configs/{name}.yaml"
    work.dapple("run", path, "--output", work.directory, *settings("output.every=never", *pairs))
    row = {key: float(value) for key, value in work.rows()[-1].items()}
    fields = {key: np.squeeze(values) for key, values in work.state().items()}
    return row, fields, yaml.safe_load(path.read_text())["parameters"]


def wavenumbers(sizes, points):
    return np.meshgrid(
        *(2 * np.pi * fft.fftfreq(count, size / count) for size, count in zip(sizes, points, strict=True))
    )


def integrate(rate, start, end):
    found = solve_ivp(
        lambda _, u: rate(u.reshape(start.shape)).ravel(), (0, end), start.ravel(), t_eval=[end], rtol=1e-6
    )
    return found.y.reshape(start.shape)


def test_the_precipitate_has_khachaturyans_energy(work):
    box = "domain={size: [63, 63], origin: [-31.5, -31.5], points: [63, 63]}"
    row, fields, own = run(work, "elastic-precipitate", box, "parameters.radius=15", "time.end=10")
    eta, (c11, c12, c44) = fields["eta"], (own[name] for name in ("C11", "C12", "C44"))
    shape = fft.fft2(eta**3 * (6 * eta**2 - 15 * eta + 10)) / eta.size
    kx, ky = wavenumbers((63, 63), (63, 63))
    xx, yy, xy = c11 * kx**2 + c44 * ky**2, c11 * ky**2 + c44 * kx**2, (c12 + c44) * kx * ky
    determinant = xx * yy - xy**2
    determinant[0, 0] = 1  # the box holds the mean strain at 0, so nothing relaxes there
    relaxed = (c11 + c12) ** 2 * (yy * kx**2 + xx * ky**2 - 2 * xy * kx * ky) / determinant
    energy = 63**2 * own["misfit"] ** 2 / 2 * np.sum((2 * (c11 + c12) - relaxed) * np.abs(shape) ** 2)
    assert row["elastic_energy"] == approx(energy, rel=1e-6)
    assert row["energy"] < float(work.rows()[0]["energy"])


def test_the_charged_alloy_follows_a_five_point_stencil(work):
    row, fields, own = run(work, "cahn-hilliard-poisson", "domain.points=[50, 50]", "time.end=20")
    spacing, modes = 2, np.arange(51)
    x, y = np.meshgrid(*[spacing * (modes[:-1] + 0.5)] * 2)
    curvatures = -((2 / spacing * np.sin(np.pi * modes / 100)) ** 2)

    def lap(u):
        wide = np.pad(u, 1, "edge")
        return (wide[2:, 1:-1] + wide[:-2, 1:-1] + wide[1:-1, 2:] + wide[1:-1, :-2] - 4 * u) / spacing**2

    def potential(c):
        source = -own["k"] * c / own["epsilon"]
        source[:, -1] -= 2 * np.sin(y[:, -1] / 7) / spacing**2
        return fft.idst(fft.idct(fft.dct(fft.dst(source), axis=0) / (curvatures[1:] + curvatures[:-1, None]), axis=0))

    def rate(c):
        slope = 2 * own["rho"] * (c - 0.3) * (0.7 - c) * (1 - 2 * c)
        return own["M"] * lap(slope - own["kappa"] * lap(c) + own["k"] * potential(c))

    ripple = np.cos(0.2 * x) * np.cos(0.11 * y) + (np.cos(0.13 * x) * np.cos(0.087 * y)) ** 2
    start = 0.5 + 0.04 * (ripple + np.cos(0.025 * x - 0.15 * y) * np.cos(0.07 * x - 0.02 * y))
    c = integrate(rate, start, 20)
    assert np.abs(fields["c"] - c).max() < 2e-3
    assert np.abs(fields["phi"] - potential(c)).max() < 1e-4
    assert row["mass"] == approx(start.sum() * spacing**2, rel=1e-12)


def test_the_double_layer_settles_to_poisson_and_boltzmanns(work):
    row, _, own = run(work, "double-layer", "time.end=5", "diagnostics.every=5")
    x = np.linspace(0, 1, 200)
    found = solve_bvp(  # the potential, its slope, and the salt between the middle and x
        lambda _, u, salt: [u[1], salt * np.sinh(u[0]) / own["debye"] ** 2, salt * np.cosh(u[0])],
        lambda middle, wall, _: [middle[0], middle[2], wall[0] - own["voltage"], wall[2] - 1],
        x,
        [own["voltage"] * x**10, 0 * x, x],
        [1],
        tol=1e-6,
    )
    assert row["salt"] == approx(found.p[0], rel=5e-4)
    assert row["charge"] == approx(2 * own["debye"] ** 2 * found.y[1, -1], rel=2e-3)


def test_the_shock_has_virtual_anodes_along_the_fibres(work):
    points = 75, 55
    row, fields, own = run(work, "bidomain-shock", f"domain.points={list(points)}", "parameters.radius=0.3")
    x, y = np.meshgrid(
        *(np.linspace(-half, half, count, endpoint=False) for half, count in zip((4, 3), points, strict=True))
    )
    kx, ky = wavenumbers((8, 6), points)
    inside, both = 0.2 * kx**2 + 0.02 * ky**2, 0.4 * kx**2 + 0.1 * ky**2
    both[0, 0] = 1
    electrode = fft.fft2(own["current"] / np.cosh(np.hypot(x, y) / 0.3) ** 2 / (2 * np.pi * np.log(2) * 0.3**2))

    def rate(v):
        modes = fft.fft2(v)
        membrane = -fft.ifft2(inside * (modes - (electrode + inside * modes) / both)).real
        return membrane / own["capacitance"] - v * (1 - v / own["threshold"]) * (1 - v / own["peak"]) / own["tau"]

    v = integrate(rate, 0 * x, row["time"])
    assert np.abs(fields["V"] - v).max() < 1e-3 * v.max()
    assert row["virtual_anode"] == approx(v.min(), rel=1e-3)
    assert v.min() < -1
    assert abs(y.flat[v.argmin()]) < 0.1 < abs(x.flat[v.argmin()])


def test_the_fingers_follow_a_mirrored_fourier_series(work):
    _, fields, own = run(work, "reactive-fingering", "domain.size=[768, 384]", "domain.points=[96, 96]", "time.end=200")
    x, y = np.meshgrid(8 * np.arange(96), 4 * (np.arange(96) + 0.5))
    ripple = sum(np.cos(2 * np.pi * n * x / 768 + n**2) for n in range(1, 11))
    start = 1 / (1 + np.exp(np.sqrt(own["Da"] / 2) * (y - 200 - ripple)))
    kx, ky = wavenumbers((768, 768), (96, 192))
    square = kx**2 + ky**2

    def rate(c):
        modes = fft.fft2(np.vstack([c, c[::-1]]))
        psi = 1j * kx * fft.fft2(np.vstack([c, -c[::-1]])) / np.maximum(square, 1e-30)
        parts = [-square * modes, 1j * kx * modes, 1j * ky * modes, 1j * ky * psi, -1j * kx * psi]
        lap, c_x, c_y, across, up = fft.ifft2(parts).real[:, :96]
        return lap - across * c_x - up * c_y + own["Da"] * c**2 * (1 - c)

    c = integrate(rate, start, 200)
    assert np.abs(fields["c"] - c).max() < 5e-3
    assert np.ptp(c.sum(axis=0)) > 3 * np.ptp(start.sum(axis=0))


def test_the_tortuosity_is_that_of_a_network_of_pixels(work):
    row, _, _ = run(work, "tortuosity")
    pores = np.asarray(Image.open(ROOT / "configs/pores.png").convert("L")) > 127
    height, length = pores.shape
    steps = [sparse.diags([-1.0, 1.0], [0, 1], (count - 1, count)) for count in pores.shape]
    links = sparse.vstack(
        [sparse.kron(steps[0], sparse.eye(length)), sparse.kron(sparse.eye(height), steps[1])]
    ).tocsr()
    links = links[abs(links) @ pores.ravel() == 2]
    inlet, outlet = (2.0 * (pores & (np.arange(length) == end)).ravel() for end in (0, length - 1))
    c = spsolve((links.T @ links + sparse.diags(inlet + outlet + 1e-13)).tocsc(), inlet)
    assert row["porosity"] == approx(pores.mean(), rel=1e-12)
    assert row["tortuosity"] == approx(pores.mean() / (inlet @ (1 - c) * length / height), rel=1e-5)
