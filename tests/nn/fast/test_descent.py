"""The update by BLAS beside NumPy's arithmetic, and beside PyTorch's SGD."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dlkit import nn
from dlkit.nn._fast.descent import LARGE, add_scaled

LAYOUTS = {
    "plain": lambda a: a,
    "transposed": lambda a: a.T.copy().T,
    "strided": lambda a: a.repeat(2, axis=1)[:, ::2],
    "double": lambda a: a.astype(np.float64),
}


@pytest.mark.parametrize("of_x", LAYOUTS)
@pytest.mark.parametrize("of_y", LAYOUTS)
@pytest.mark.parametrize("rows", [3, LARGE // 101 + 1])
def test_a_scaled_sum_in_any_layout(of_x, of_y, rows):
    x, y = np.random.default_rng(rows).standard_normal((2, rows, 101), np.float32)
    expected = y.astype(float) - 0.3 * x.astype(float)
    y = LAYOUTS[of_y](y)
    add_scaled(y, -0.3, LAYOUTS[of_x](x))
    assert_allclose(y, expected, atol=1e-6)


def test_a_read_only_array_is_not_written():
    y = np.zeros(LARGE, np.float32)
    y.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        add_scaled(y, 1, np.ones_like(y))


@pytest.mark.parametrize(
    "options", [{}, {"momentum": 0.9, "weight_decay": 0.01}, {"momentum": 0.5, "nesterov": True}]
)
def test_fit_moves_a_large_layer_as_pytorch_does(options):
    torch = pytest.importorskip("torch")
    x, y = np.random.default_rng(0).standard_normal((2, 40, 250), np.float32)
    ours, theirs = nn.Linear(250, 250, seed=0), torch.nn.Linear(250, 250)
    assert ours.weight.size > LARGE
    theirs.load_state_dict({k: torch.tensor(v) for k, v in ours.state_dict().items()})
    optimizer, reference = nn.SGD(2, **options), torch.optim.SGD(theirs.parameters(), 2, **options)

    def halve_the_rate(model, history):
        optimizer.lr /= 2

    nn.fit(
        ours, x, y, loss=nn.MSELoss(), optimizer=optimizer, epochs=3, batch_size=10,
        shuffle=False, callbacks=[halve_the_rate], progress=False,
    )  # fmt: skip
    for _ in range(3):
        for inputs, targets in zip(*(torch.tensor(a).split(10) for a in (x, y)), strict=True):
            reference.zero_grad()
            torch.nn.functional.mse_loss(theirs(inputs), targets).backward()
            reference.step()
        reference.param_groups[0]["lr"] /= 2
    assert_allclose(ours.weight.data, theirs.weight.detach(), atol=1e-6)
